#include "symbols/elf_names.h"

#include "symbols/elf_file.h"
#include "symbols/function_ranges.h"
#include "symbols/symbol_table.h"

typedef struct ElfNames {
    NameSource source;
    const Binary *binary;
    Elf *elf;
    SymbolTable *symbols;
    GArray *functions;
} ElfNames;

static bool describe(NameSource *source, uint64_t address, Places *places)
{
    ElfNames *names = (ElfNames *)source;
    if (!names->symbols) {
        names->symbols = symbol_table_new();
        names->elf = elf_file_map(names->binary->fd);
        symbol_table_add_file(names->symbols, names->elf);
        symbol_table_add_stubs(names->symbols, names->binary, names->elf);
        names->functions = function_ranges_read(names->elf);
        source->quality.has_symbols = names->binary->has_symbols;
    }
    const Symbol *symbol = symbol_table_find(names->symbols, address);
    const AddressRange *function = ranges_find(names->functions, address);
    if (symbol)
        symbol_table_describe(names->symbols, symbol, NULL, 0, places);
    else
        places_add_offset(places, names->binary->path, function ? function->start : address);
    return true;
}

static void elf_names_free(NameSource *source)
{
    ElfNames *names = (ElfNames *)source;
    symbol_table_free(names->symbols);
    g_clear_pointer(&names->functions, g_array_unref);
    elf_end(names->elf);
    g_free(names);
}

NameSource *elf_names_new(const Binary *binary, DebugSearch *search)
{
    (void)search;
    ElfNames *names = g_new0(ElfNames, 1);
    names->source = (NameSource){.describe = describe, .free = elf_names_free};
    names->binary = binary;
    return &names->source;
}
