/* The reader of PE images, with its unwind codes and names. The input is the file. */
#include "symbols/binary/elf_file.h"
#include "symbols/pe/pe_image.h"
#include "symbols/pe/pe_names.h"
#include "target.h"
#include "windows_seed.h"

#define CODE_START 0x1000
#define CODE_END 0x1400

static void check_rule(const WindowsImage *image, uint32_t address)
{
    WindowsRule rule;
    if (!windows_rule_find(image, address, address % 2, &rule))
        return;
    g_assert_cmpuint(rule.saved_count, <=, WINDOWS_SAVED_LIMIT);
    g_assert_cmpuint(MAX(rule.pc.base, rule.stack.base), <, REGISTER_COUNT);
    for (int i = 0; i < rule.saved_count; i++)
        g_assert_cmpuint(MAX(rule.saved_registers[i], rule.saved_places[i].base), <,
                         REGISTER_COUNT);
}

static bool run(Input input)
{
    const char *path = fuzz_file(input.bytes, input.size_bytes);
    g_autoptr(Binary) binary = binary_new(regular_file_open(path), path, true);
    if (!binary || !binary->pe)
        return false;
    WindowsImage image = pe_image_read_functions(binary->pe);
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(NULL, 0);
    g_autoptr(NameSource) source = pe_names_new(symbolizer, binary);
    for (uint32_t address = CODE_START; address < CODE_END; address += 13) {
        check_rule(&image, address);
        CodeLocations places;
        code_locations_init(&places);
        source->describe(source, address, &places);
        g_assert_cmpuint(places.items->len, >, 0);
        code_locations_destroy(&places);
        AddressRange function;
        if (source->find_function(source, address, &function))
            g_bytes_unref(source->read_code(source, function));
    }
    g_free((void *)image.functions);
    return image.function_count > 0;
}

static void add_seeds(GPtrArray *seeds)
{
    g_ptr_array_add(seeds, windows_seed_new("exe"));
    g_ptr_array_add(seeds, windows_seed_new("symbols"));
}

const FuzzTarget pe_target = {"pe", add_seeds, run, 1000};
