/* The reader of .eh_frame. The input is the section, and is read as each FDE's LSDA too. */
#include <fcntl.h>
#include <unistd.h>

#include "cfi/rules.h"
#include "symbols/binary/function_ranges.h"
#include "target.h"

#define SECTION_ADDRESS 0x400000
#define SEED_BYTES 1024
#define REMEMBERED_ROW_LIMIT 2

static void check_within(Bytes whole, const uint8_t *start, size_t size_bytes)
{
    g_assert_true(!size_bytes ||
                  (start >= whole.start && start + size_bytes <= whole.start + whole.size_bytes));
}

static bool run_rules(Bytes section, const Fde *fde)
{
    CfiMachine machine;
    CfiRow remembered[REMEMBERED_ROW_LIMIT];
    bool is_understood = cfi_machine_start(&machine, fde, remembered, REMEMBERED_ROW_LIMIT);
    while (is_understood && machine.instructions.size_bytes) {
        is_understood = cfi_machine_advance(&machine, machine.location);
        for (int i = 0; i <= FRAME_REGISTER_COUNT; i++) {
            const CfiRule *rule = i ? &machine.row.registers[i - 1] : &machine.row.cfa;
            g_assert_cmpuint(rule->base, <=, FRAME_OTHER);
            check_within(section, rule->expression, rule->expression_bytes);
        }
    }
    return is_understood;
}

static bool run(Input input)
{
    g_autofree uint8_t *bytes = g_memdup2(input.bytes, input.size_bytes);
    Bytes section = {bytes, input.size_bytes};
    bool has_rules = false;
    Fde fde;
    for (size_t offset = 0; cfi_next_fde(section, SECTION_ADDRESS, &offset, &fde);) {
        g_assert_cmpuint(offset, <=, section.size_bytes);
        check_within(section, fde.instructions.start, fde.instructions.size_bytes);
        has_rules |= run_rules(section, &fde);
        Bytes lsda = section;
        bytes_take(&lsda, offset);
        CallSites sites = cfi_call_sites(&fde, lsda);
        while (cfi_next_landing_pad(&sites))
            check_within(section, sites.table.start, sites.table.size_bytes);
    }
    return has_rules;
}

/* The start of this program's own section. */
static void add_seeds(GPtrArray *seeds)
{
    elf_version(EV_CURRENT);
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    uint64_t address;
    Bytes section = eh_frame_find(elf, &address);
    g_ptr_array_add(seeds, g_bytes_new(section.start, MIN(section.size_bytes, SEED_BYTES)));
    elf_end(elf);
    close(fd);
}

const FuzzTarget eh_frame_target = {"eh_frame", add_seeds, run, 5000};
