#include "symbols/names/name_source.h"

#include <inttypes.h>

void code_locations_init(CodeLocations *places)
{
    places->items = g_array_new(FALSE, FALSE, sizeof(CodeLocation));
    places->text = g_string_chunk_new(4096);
}

void code_locations_destroy(CodeLocations *places)
{
    g_clear_pointer(&places->items, g_array_unref);
    g_clear_pointer(&places->text, g_string_chunk_free);
}

void code_locations_add(CodeLocations *places, const CodeLocation *place)
{
    CodeLocation copy = *place;
    const char **texts[] = {&copy.name, &copy.signature, &copy.function_file, &copy.file};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (*texts[i])
            *texts[i] = g_string_chunk_insert_const(places->text, *texts[i]);
    }
    g_array_append_val(places->items, copy);
}

void code_locations_add_offset(CodeLocations *places, const char *path, uint64_t address)
{
    g_autofree char *module = g_path_get_basename(path);
    g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, module, address);
    code_locations_add(places, &(CodeLocation){.name = name, .signature = name, .is_offset = true});
}

void name_source_free(NameSource *source)
{
    g_free(source->quality.problem);
    if (source->clear)
        source->clear(source);
    g_free(source);
}

void name_source_set_problem(NameSource *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(source->quality.problem);
    source->quality.problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}
