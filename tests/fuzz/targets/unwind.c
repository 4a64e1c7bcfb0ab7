/* The unwind-table compiler, and the evaluation of its rules. The input is an .eh_frame section. */
#include "symbols/binary/elf_file.h"
#include "symbols/unwind/table.h"
#include "target.h"

#define SEED_BYTES 1024
#define STACK_ADDRESS 0x7000
#define STACK_BYTES 256
#define PROBE_LIMIT 64

typedef struct Image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
} Image;

static Binary *make_binary(Input input)
{
    Image image = {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                                          ELFDATA2LSB, EV_CURRENT},
                              .e_type = ET_DYN,
                              .e_machine = EM_X86_64,
                              .e_version = EV_CURRENT,
                              .e_shoff = offsetof(Image, sections),
                              .e_ehsize = sizeof(Elf64_Ehdr),
                              .e_shentsize = sizeof(Elf64_Shdr),
                              .e_shnum = 3,
                              .e_shstrndx = 1},
                   .sections[1] = {.sh_type = SHT_STRTAB,
                                   .sh_offset = offsetof(Image, names),
                                   .sh_size = sizeof image.names},
                   .sections[2] = {.sh_name = 1,
                                   .sh_type = SHT_PROGBITS,
                                   .sh_flags = SHF_ALLOC,
                                   .sh_addr = UINT32_MAX,
                                   .sh_offset = sizeof image,
                                   .sh_size = input.size_bytes},
                   .names = "\0.eh_frame"};
    g_autoptr(GByteArray) file = g_byte_array_new();
    g_byte_array_append(file, (uint8_t *)&image, sizeof image);
    g_byte_array_append(file, input.bytes, input.size_bytes);
    return binary_open(fuzz_file(file->data, file->len));
}

static void evaluate(const GeneralRule *rule)
{
    uint8_t stack[STACK_BYTES] = {1, 2, 3};
    UnwindState state = {.stack = {STACK_ADDRESS, stack, sizeof stack}};
    for (int number = 0; number < REGISTER_COUNT; number++)
        state.registers[number] = STACK_ADDRESS + number;
    uint64_t cfa = STACK_ADDRESS, value;
    unwind_expression_frame(&rule->cfa, &state, &cfa);
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (rule->registers[number].count)
            unwind_expression_register(&rule->registers[number], &state, cfa, &value);
    }
}

static bool check_rule(UnwindRule rule)
{
    if (rule.kind == RULE_GENERAL)
        evaluate(rule.general);
    if (rule.kind == RULE_SIMPLE) {
        g_assert_cmpint(rule.cfa_register, <, REGISTER_COUNT);
        g_assert_cmpint(rule.saved_count, <=, PRESERVED_REGISTER_COUNT);
    }
    return rule.kind != RULE_NONE;
}

/* An entry is a length, a word that finds its parent, and where its code starts, from there. */
static bool run(Input input)
{
    g_autoptr(Binary) binary = make_binary(input);
    UnwindTable *table = unwind_table_new(binary, NULL);
    bool has_rule = false;
    uint64_t offset = 0;
    for (int i = 0; i < PROBE_LIMIT && offset < input.size_bytes; i++) {
        Input entry = {input.bytes + offset, input.size_bytes - offset};
        uint32_t length = input_take(&entry, 8);
        uint64_t start = UINT32_MAX + offset + 8 + (int32_t)input_take(&entry, 4);
        uint32_t size_bytes = input_take(&entry, 4);
        has_rule |= check_rule(unwind_table_find(table, start + size_bytes / 2));
        has_rule |= check_rule(unwind_table_find(table, start + size_bytes - 1));
        offset += (uint64_t)length + 4;
    }
    unwind_table_free(table);
    return has_rule;
}

/* The first entries of this program's own, which include the expression for its PLT. */
static void add_seeds(GPtrArray *seeds)
{
    g_autoptr(Binary) self = binary_open("/proc/self/exe");
    g_autoptr(Elf) elf = elf_file_read(self->fd);
    ElfSection section;
    g_assert_true(elf_file_find_section(elf, ".eh_frame", &section));
    for (size_t size_bytes = SEED_BYTES / 8; size_bytes <= SEED_BYTES; size_bytes *= 2)
        g_ptr_array_add(seeds, g_bytes_new(elf_getdata(section.handle, NULL)->d_buf, size_bytes));
}

const FuzzTarget unwind_target = {"unwind", add_seeds, run, 2000};
