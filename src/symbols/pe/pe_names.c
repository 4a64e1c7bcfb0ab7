#include "symbols/pe/pe_names.h"

#include <unistd.h>

#include "symbols/binary/elf_file.h"
#include "symbols/names/demangle.h"
#include "symbols/names/symbolizer.h"
#include "symbols/pdb/pdb_search.h"
#include "symbols/pe/pe_symbols.h"

/* Compilers align functions to this, so no other starts this near to a name. */
#define FUNCTION_ALIGNMENT_BYTES 16

typedef struct PeNames {
    NameSource source;
    Symbolizer *symbolizer;
    const Binary *binary;
    bool is_loaded;
    bool has_coff_symbols;

    /* Any of these may be NULL or empty. */
    const Binary *code; /* `binary`, or `copy` */
    Binary *copy;       /* of the same build, for a binary that is unread or stripped */
    WindowsImage functions;
    GStringChunk *text;
    SymbolTable *symbols;
    DwarfView view;
    DebugInfo *info;
    Pdb *pdb;
} PeNames;

static void consider_copy(PeNames *names, const char *path)
{
    int fd = regular_file_open(path);
    g_autoptr(Binary) copy = fd < 0 ? NULL : binary_new(fd, path, true);
    if (!copy || !copy->pe || !g_str_equal(copy->build_id, names->binary->build_id) ||
        (names->code && (names->code->has_lines || !copy->has_lines)))
        return;
    binary_free(names->copy);
    names->code = names->copy = g_steal_pointer(&copy);
}

static void find_code(PeNames *names)
{
    const Binary *binary = names->binary;
    if (binary->pe && binary_is_intact(binary))
        names->code = binary;
    if (!*binary->build_id)
        return;
    if (!names->code)
        consider_copy(names, binary->path);
    /* MinGW writes a build id that names no PDB. */
    if (names->code && (names->code->has_lines || names->code->pe->pdb_path))
        return;
    const GPtrArray *paths = debug_search_scan(names->symbolizer->search, binary->build_id);
    for (guint i = 0; paths && i < paths->len; i++)
        consider_copy(names, paths->pdata[i]);
}

static void read_image(PeNames *names, GString *problem)
{
    const PeImage *image = names->code->pe;
    names->functions = pe_image_read_functions(image);
    names->text = g_string_chunk_new(4096);
    names->symbols = symbol_table_new();
    names->has_coff_symbols = pe_add_coff_symbols(image, names->symbols, names->text);
    if (!names->has_coff_symbols)
        pe_add_exports(image, names->symbols, names->text);
    Symbolizer *symbolizer = names->symbolizer;
    Elf *elf = names->code->has_lines ? dwarf_view_open(&names->view, image) : NULL;
    if (elf)
        names->info = debug_info_new_from(elf, names->code, names->symbols, symbolizer->search,
                                          &symbolizer->pool, problem);
}

static void explain_missing_lines(PeNames *names, const char *remarks)
{
    const PeImage *image = names->code ? names->code->pe : NULL;
    const char *lack =
        names->source.quality.has_symbols ? "no lines" : "no lines and only exported names";
    if (names->pdb)
        name_source_set_problem(
            &names->source,
            "no lines, since %s has only public symbols; build with /Z7 or /Zi, and link with /DEBUG:FULL",
            pdb_path(names->pdb));
    else if (image && !image->pdb_path)
        name_source_set_problem(
            &names->source,
            "%s, since it has no debug information and names no PDB; build it with -g, or link it with /DEBUG",
            lack);
    else
        name_source_set_problem(
            &names->source,
            "%s, since no PDB of this build was found%s; give %s to \"tickscope symbols FILE --symbol-path DIR\"",
            lack, remarks, image ? image->pdb_path : "it");
}

static void load(PeNames *names)
{
    names->is_loaded = true;
    find_code(names);
    g_autoptr(GString) dwarf_problem = g_string_new(NULL);
    g_autoptr(GString) remarks = g_string_new(NULL);
    if (names->code)
        read_image(names, dwarf_problem);
    if (!names->info)
        names->pdb = pdb_search(names->symbolizer->search, names->binary->path,
                                names->code ? names->code->pe->pdb_path : NULL,
                                names->binary->build_id, remarks);
    NameQuality *quality = &names->source.quality;
    quality->has_lines = names->info || (names->pdb && pdb_has_lines(names->pdb));
    quality->has_symbols = names->info || names->pdb || names->has_coff_symbols;
    if (!quality->has_lines && dwarf_problem->len)
        name_source_set_problem(&names->source, "%s", dwarf_problem->str);
    else if (!quality->has_lines)
        explain_missing_lines(names, remarks->str);
}

static void unload(PeNames *names)
{
    g_clear_pointer(&names->info, debug_info_free);
    dwarf_view_close(&names->view);
    g_clear_pointer(&names->symbols, symbol_table_free);
    g_clear_pointer(&names->text, g_string_chunk_free);
    g_clear_pointer(&names->copy, binary_free);
    g_free((void *)names->functions.functions);
    names->functions = (WindowsImage){0};
    names->code = NULL;
}

/* What .pdata says of an address. */
typedef struct Extent {
    uint64_t function; /* where its function starts; the address itself if there is no entry */
    bool has_entry;
    uint64_t gap_start; /* without an entry, where the entry before it ends */
} Extent;

static Extent extent_of(const PeNames *names, uint64_t address)
{
    const RuntimeFunction *entry = windows_function_before(&names->functions, address);
    if (entry && address < entry->end)
        return (Extent){windows_function_start(&names->functions, entry), true, 0};
    return (Extent){address, false, entry ? entry->end : 0};
}

/* Symbols have no sizes. Unless all functions have one, the nearest may be another function's. */
static bool symbol_covers(const Extent *extent, uint64_t start, bool are_all_named)
{
    if (extent->has_entry)
        return start == extent->function;
    return start >= extent->gap_start &&
           (are_all_named ||
            start / FUNCTION_ALIGNMENT_BYTES == extent->function / FUNCTION_ALIGNMENT_BYTES);
}

static bool describe_from_publics(PeNames *names, const Extent *extent, CodeLocations *places)
{
    uint64_t start;
    g_autofree char *symbol = pdb_find_public(names->pdb, extent->function, &start);
    if (!symbol || !symbol_covers(extent, start, false))
        return false;
    FunctionName function = function_name_from_symbol(symbol);
    code_locations_add(places,
                       &(CodeLocation){.name = function.name, .signature = function.signature});
    function_name_clear(&function);
    return true;
}

static void describe_from_files(PeNames *names, uint64_t address, CodeLocations *places)
{
    uint64_t base = names->code ? names->code->pe->preferred_base : 0;
    if (names->symbolizer->hurry && names->source.quality.has_lines)
        name_source_set_problem(&names->source, HURRY_PROBLEM);
    else if ((names->info && debug_info_describe(names->info, base + address, places)) ||
             (names->pdb && pdb_describe(names->pdb, address, places)))
        return;

    Extent extent = extent_of(names, address);
    if (names->pdb && !names->symbolizer->hurry && describe_from_publics(names, &extent, places))
        return;
    const Symbol *symbol =
        names->symbols ? symbol_table_find(names->symbols, base + extent.function) : NULL;
    if (symbol && symbol_covers(&extent, symbol->range.start - base, names->has_coff_symbols))
        symbol_table_describe(names->symbols, symbol, NULL, 0, places);
    else
        code_locations_add_offset(places, names->binary->path, extent.function);
}

static bool describe(NameSource *source, uint64_t address, CodeLocations *places)
{
    PeNames *names = (PeNames *)source;
    if (!names->is_loaded)
        load(names);
    guint earlier_count = places->items->len;
    describe_from_files(names, address, places);
    if (names->code && !binary_is_intact(names->code)) {
        g_array_set_size(places->items, earlier_count);
        unload(names);
        if (!names->pdb)
            name_source_set_problem(
                source, "the file was overwritten while it was in use; keep it while it runs");
        describe_from_files(names, address, places);
    }
    if (names->pdb && pdb_is_damaged(names->pdb) && !source->quality.problem)
        name_source_set_problem(
            source,
            "some names are missing, since %s is damaged or was overwritten; give a sound copy to \"tickscope symbols FILE --symbol-path DIR\"",
            pdb_path(names->pdb));
    return true;
}

/* Without an entry in .pdata, nothing says where a function ends. */
static bool find_function(NameSource *source, uint64_t address, AddressRange *function)
{
    PeNames *names = (PeNames *)source;
    if (!names->is_loaded)
        load(names);
    const RuntimeFunction *entry = windows_function_before(&names->functions, address);
    const CodeSegment *segment = entry ? ranges_find(names->code->segments, entry->start) : NULL;
    if (!segment || names->symbolizer->hurry)
        return false;
    *function = (AddressRange){entry->start, MIN(entry->end, segment->range.end)};
    return range_holds(function, address);
}

static GBytes *read_code(NameSource *source, AddressRange range)
{
    const Binary *file = ((PeNames *)source)->code;
    size_t size_bytes = range.end - range.start;
    g_autofree uint8_t *bytes = g_malloc(size_bytes);
    if (!file || !pe_image_read(file->pe, range.start, bytes, size_bytes) ||
        !binary_is_intact(file))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size_bytes);
}

static void rest(NameSource *source)
{
    PeNames *names = (PeNames *)source;
    if (names->info)
        debug_info_rest(names->info);
}

static void clear(NameSource *source)
{
    PeNames *names = (PeNames *)source;
    unload(names);
    g_clear_pointer(&names->pdb, pdb_free);
}

NameSource *pe_names_new(Symbolizer *symbolizer, const Binary *binary)
{
    PeNames *names = g_new0(PeNames, 1);
    names->source = (NameSource){.describe = describe,
                                 .find_function = find_function,
                                 .read_code = read_code,
                                 .rest = rest,
                                 .clear = clear};
    names->symbolizer = symbolizer;
    names->binary = binary;
    return &names->source;
}
