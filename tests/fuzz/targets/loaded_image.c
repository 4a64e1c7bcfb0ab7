/* The copy of a library from a title's memory, and the rules that are inferred from its code. The
 * input is the loaded image. */
#include <sys/auxv.h>
#include <unistd.h>

#include "symbols/binary/loaded_image.h"
#include "symbols/names/elf_names.h"
#include "symbols/unwind/infer.h"
#include "target.h"

#define PROBE_COUNT 3

static bool run(Input input)
{
    g_autofree uint8_t *bytes = g_memdup2(input.bytes, input.size_bytes);
    g_autoptr(Binary) binary = loaded_image_copy_at(getpid(), (uintptr_t)bytes, "image");
    if (!binary || !binary->segments->len)
        return false;
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(NULL, 0);
    g_autoptr(NameSource) names = elf_names_new(symbolizer, binary, LINK_ADDRESSES);
    AddressRange code = g_array_index(binary->segments, CodeSegment, 0).range;
    for (int i = 1; i <= PROBE_COUNT; i++) {
        uint64_t address = code.start + (code.end - code.start) / (PROBE_COUNT + 1) * i;
        UnwindRule rule = unwind_infer_rule(binary, address, i % 2);
        g_assert_true(rule.kind == RULE_NONE ||
                      (rule.cfa_register < REGISTER_COUNT && rule.cfa_offset > 0 &&
                       rule.saved_count <= PRESERVED_REGISTER_COUNT));
        CodeLocations places;
        code_locations_init(&places);
        names->describe(names, address, &places);
        code_locations_destroy(&places);
    }
    return true;
}

static void add_seeds(GPtrArray *seeds)
{
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    g_ptr_array_add(seeds, g_bytes_new(vdso, vdso->e_shoff));
}

const FuzzTarget loaded_image_target = {"loaded_image", add_seeds, run, 200};
