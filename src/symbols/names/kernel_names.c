#include "symbols/names/kernel_names.h"

#include <stdio.h>

#include "symbols/binary/ranges.h"
#include "symbols/names/demangle.h"

/* kallsyms has no sizes. An address further than this from a symbol is in code that it omits. */
#define FUNCTION_LIMIT_BYTES (128 << 10)

typedef struct KernelSymbol {
    AddressRange range;
    const char *name;
} KernelSymbol;

typedef struct KernelNames {
    NameSource source;
    FILE *kallsyms;
    GArray *symbols; /* NULL until the source is first asked */
    GStringChunk *text;
} KernelNames;

/* "ffffffff81000000 T name\t[module]". A reader who may not see addresses gets zeros. */
static void add_line(KernelNames *names, char *line)
{
    char *rest;
    uint64_t address = g_ascii_strtoull(line, &rest, 16);
    if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
        return;
    char *name = rest + 3;
    name[strcspn(name, "\t\n")] = '\0';
    KernelSymbol symbol = {{address, address + MIN(FUNCTION_LIMIT_BYTES, UINT64_MAX - address)},
                           g_string_chunk_insert_len(names->text, name, symbol_base_length(name))};
    g_array_append_val(names->symbols, symbol);
}

static void load(KernelNames *names)
{
    names->symbols = g_array_new(FALSE, FALSE, sizeof(KernelSymbol));
    char *line = NULL;
    for (size_t capacity = 0; names->kallsyms && getline(&line, &capacity, names->kallsyms) > 0;)
        add_line(names, line);
    free(line);
    /* Of several names for an address the kernel lists the best first, and the last is found. */
    KernelSymbol *symbols = (KernelSymbol *)names->symbols->data;
    for (guint i = 1; i < names->symbols->len; i++) {
        if (symbols[i].range.start == symbols[i - 1].range.start)
            symbols[i].name = symbols[i - 1].name;
    }
    ranges_sort(names->symbols);
    names->source.quality.has_symbols = names->symbols->len > 0;
    if (!names->symbols->len)
        name_source_set_problem(
            &names->source,
            "no names, since /proc/kallsyms hides its addresses from this user; record with --elevate");
}

static bool describe(NameSource *source, uint64_t address, CodeLocations *places)
{
    KernelNames *names = (KernelNames *)source;
    if (!names->symbols)
        load(names);
    const KernelSymbol *symbol = ranges_find(names->symbols, address);
    const char *name = symbol ? symbol->name : KERNEL_PATH;
    code_locations_add(
        places, &(CodeLocation){.name = name,
                                .signature = name,
                                .function_offset = symbol ? address - symbol->range.start : 0});
    return true;
}

static void clear(NameSource *source)
{
    KernelNames *names = (KernelNames *)source;
    g_clear_pointer(&names->kallsyms, fclose);
    g_clear_pointer(&names->symbols, g_array_unref);
    g_string_chunk_free(names->text);
}

NameSource *kernel_names_new(int kallsyms_fd)
{
    KernelNames *names = g_new0(KernelNames, 1);
    names->source = (NameSource){.describe = describe, .clear = clear};
    names->kallsyms = kallsyms_fd < 0 ? NULL : fdopen(kallsyms_fd, "r");
    names->text = g_string_chunk_new(1 << 16);
    return &names->source;
}
