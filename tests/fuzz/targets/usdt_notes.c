/* The reader of a file's USDT notes. The kernel program must be able to take any operand of it. */
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/each.h"
#include "record/usdt/notes.h"
#include "target.h"

#define SECTION_NAMES "\0.note.stapsdt"
#define STRINGS "game\0hit\0-4@%esi 8@-16(%rbp,%rax,8) 1@$-3 4f@8+table(%rip) 8@%fs:40"

typedef struct SmallElf {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[3];
    Elf64_Nhdr note;
    char owner[8];
    char addresses[24];
    char strings[(sizeof STRINGS + 3) / 4 * 4];
    char names[sizeof SECTION_NAMES];
    char code[8];
} SmallElf;

static bool run(Input input)
{
    int fd = open(fuzz_file(input.bytes, input.size_bytes), O_RDONLY | O_CLOEXEC);
    g_autoptr(GArray) notes = usdt_notes_read(fd);
    FOR_EACH (const UsdtNote, note, notes) {
        g_assert_cmpuint(note->file_offset, <, input.size_bytes);
        g_assert_cmpuint(note->operands.count, <=, USDT_ARGUMENT_LIMIT);
        for (size_t i = 0; i < note->operands.count; i++)
            g_assert_cmpuint(note->operands.list[i].size_bytes - 1U, <, 8);
        char text[USDT_TEXT_BYTES];
        g_assert_true(usdt_read_constant(fd, note->address, text) || !*text);
    }
    close(fd);
    return notes->len > 0;
}

static void add_seeds(GPtrArray *seeds)
{
    SmallElf elf = {
        .header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(SmallElf, segment),
                   .e_phnum = 1,
                   .e_phentsize = sizeof elf.segment,
                   .e_shoff = offsetof(SmallElf, sections),
                   .e_shnum = 3,
                   .e_shentsize = sizeof *elf.sections,
                   .e_shstrndx = 2},
        .segment = {PT_LOAD, PF_R | PF_X, .p_filesz = sizeof elf},
        .sections = {[1] = {1, SHT_NOTE, .sh_offset = offsetof(SmallElf, note),
                            .sh_size = offsetof(SmallElf, names) - offsetof(SmallElf, note),
                            .sh_addralign = 4},
                     [2] = {0, SHT_STRTAB, .sh_offset = offsetof(SmallElf, names),
                            .sh_size = sizeof elf.names}},
        .note = {sizeof elf.owner, sizeof elf.addresses + sizeof STRINGS, 3},
        .owner = "stapsdt",
        .strings = STRINGS,
        .names = SECTION_NAMES,
        .code = "\x90"};
    memcpy(elf.addresses, &(uint64_t){offsetof(SmallElf, code)}, sizeof(uint64_t));
    g_ptr_array_add(seeds, g_bytes_new(&elf, sizeof elf));
}

const FuzzTarget usdt_notes_target = {"usdt_notes", add_seeds, run, 1000};
