#include "symbols/names/elf_names.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "symbols/binary/elf_file.h"
#include "symbols/binary/function_ranges.h"
#include "symbols/binary/mini_debug.h"
#include "symbols/go/go_table.h"
#include "symbols/names/folds.h"
#include "symbols/names/symbolizer.h"

/* Within this time, the check after one name serves as the check before the next. */
#define INTACT_US 50

typedef struct ElfNames {
    NameSource source;
    Symbolizer *symbolizer;
    const Binary *binary;
    Numbering numbering;
    bool is_loaded;
    int64_t intact_us; /* a time after which the files were found intact */
    GString *remarks;  /* on the search for the binary's files; NULL before the search */

    /* Any of the files and handles below may be NULL. */
    const Binary *code; /* `binary`, or `copy` if that is unread */
    Binary *copy;
    Binary *debug; /* a separate file with DWARF or symbols */
    Elf *code_elf;
    Elf *debug_elf;
    SymbolTable *symbols;
    Folds *folds;
    GoTable *go;
    DebugInfo *info;
    GArray *function_ranges;
} ElfNames;

Symbolizer *symbolizer_new(char **symbol_paths, size_t inflation_limit_bytes)
{
    Symbolizer *symbolizer = g_new0(Symbolizer, 1);
    symbolizer->search = debug_search_new(symbol_paths, &symbolizer->hurry);
    symbolizer->pool.inflation_left_bytes = inflation_limit_bytes;
    return symbolizer;
}

void symbolizer_free(Symbolizer *symbolizer)
{
    debug_search_free(symbolizer->search);
    g_free(symbolizer);
}

void symbolizer_hurry(Symbolizer *symbolizer)
{
    symbolizer->hurry = true;
}

static void unload(ElfNames *names)
{
    g_clear_pointer(&names->info, debug_info_free);
    g_clear_pointer(&names->go, go_table_free);
    g_clear_pointer(&names->folds, folds_free);
    g_clear_pointer(&names->symbols, symbol_table_free);
    g_clear_pointer(&names->function_ranges, g_array_unref);
    g_clear_pointer(&names->code_elf, elf_end);
    g_clear_pointer(&names->debug_elf, elf_end);
    g_clear_pointer(&names->copy, binary_free);
    g_clear_pointer(&names->debug, binary_free);
    names->code = NULL;
}

static bool is_vdso(const ElfNames *names)
{
    return g_str_equal(names->binary->path, VDSO_PATH);
}

static void find_files(ElfNames *names, GString *remarks)
{
    DebugSearch *search = names->symbolizer->search;
    const Binary *binary = names->binary;
    FileQuery query = {NEED_CODE, binary->build_id, binary->path, NULL, 0};
    if (binary->fd < 0 || !binary_is_intact(binary))
        names->code = names->copy = debug_search_find(search, &query, remarks);
    else
        names->code = binary;
    if (names->code) {
        names->code_elf = elf_file_map(names->code->fd);
        query.path = names->code->path;
        query.link_name = dwelf_elf_gnu_debuglink(names->code_elf, &query.link_checksum);
    }

    /* Only the binary itself can turn offsets into the addresses that a debug file knows. */
    if (names->code ? names->code->has_lines || is_vdso(names) : names->numbering == FILE_OFFSETS)
        return;
    query.need = NEED_DEBUG;
    names->debug = debug_search_find(search, &query, remarks);
    if (!names->debug && names->code_elf)
        names->debug = mini_debug_unpack(names->code_elf);
    if (names->debug)
        names->debug_elf = elf_file_map(names->debug->fd);
}

static const AddressRange *find_function_range(ElfNames *names, uint64_t address)
{
    if (!names->function_ranges)
        names->function_ranges = function_ranges_read(names->code_elf);
    return ranges_find(names->function_ranges, address);
}

static void read_symbols(ElfNames *names)
{
    names->symbols = symbol_table_new();
    names->folds = folds_new(names->symbols, names->code_elf ? names->code_elf : names->debug_elf);
    bool code_has_symbols = names->code && names->code->has_symbols;
    if (names->debug_elf && !code_has_symbols)
        symbol_table_add_file(names->symbols, names->debug_elf);
    if (!names->code_elf)
        return;
    symbol_table_add_file(names->symbols, names->code_elf);
    symbol_table_add_stubs(names->symbols, names->code, names->code_elf);
    if (is_vdso(names)) {
        names->function_ranges = function_ranges_read(names->code_elf);
        symbol_table_follow_jumps(names->symbols, names->code, names->function_ranges);
    }
}

static void explain_missing_dwarf(ElfNames *names, const char *remarks)
{
    const char *path = names->binary->path;
    bool is_packaged = g_str_has_prefix(path, "/lib") ||
                       (g_str_has_prefix(path, "/usr/") && !g_str_has_prefix(path, "/usr/local/"));
    bool has_symbols = names->source.quality.has_symbols;
    const char *cure =
        is_packaged
            ? "install its debug package or set DEBUGINFOD_URLS, then run \"tickscope symbols FILE\""
        : has_symbols ? "build it with -g"
        : *names->binary->build_id
            ? "give its debug file to \"tickscope symbols FILE --symbol-path DIR\""
            : "record a build that is not stripped";
    name_source_set_problem(&names->source, "%s%s; %s",
                            has_symbols ? "no lines, since it has no debug information"
                                        : "no lines and only exported names, since it is stripped",
                            remarks, cure);
}

static void explain_hurry(ElfNames *names)
{
    name_source_set_problem(&names->source, HURRY_PROBLEM);
}

static void explain_missing_file(ElfNames *names, const char *remarks)
{
    const Binary *binary = names->binary;
    if (binary->problem)
        name_source_set_problem(&names->source, "%s%s", binary->problem, remarks);
    else
        name_source_set_problem(
            &names->source,
            "the file was overwritten while it was in use; give a copy of that build to \"tickscope symbols FILE --symbol-path DIR\"");
}

SymbolTable *elf_names_symbols(NameSource *source)
{
    ElfNames *names = (ElfNames *)source;
    if (!names->remarks) {
        names->remarks = g_string_new(NULL);
        find_files(names, names->remarks);
        if (names->code || names->debug)
            read_symbols(names);
    }
    return names->symbols;
}

static void load(ElfNames *names)
{
    names->is_loaded = true;
    elf_names_symbols(&names->source);
    if (!names->code && !names->debug) {
        explain_missing_file(names, names->remarks->str);
        return;
    }
    const Binary *best = names->debug ? names->debug : names->code;
    NameQuality *quality = &names->source.quality;
    quality->has_symbols =
        best->has_symbols || is_vdso(names) || (names->code && names->code->has_symbols);
    if (is_vdso(names))
        return;
    if (!best->has_lines) {
        if ((names->go = go_table_new(names->code_elf)))
            quality->has_symbols = quality->has_lines = true;
        else if (best->problem)
            explain_missing_file(names, names->remarks->str);
        else
            explain_missing_dwarf(names, names->remarks->str);
        return;
    }

    Symbolizer *symbolizer = names->symbolizer;
    if (symbolizer->hurry) {
        explain_hurry(names);
        return;
    }
    g_autoptr(GString) problem = g_string_new(NULL);
    names->info =
        debug_info_new(best, names->symbols, symbolizer->search, &symbolizer->pool, problem);
    quality->has_lines = names->info != NULL;
    quality->has_symbols |= quality->has_lines;
    const char *path = names->code ? names->code->path : names->binary->path;
    if (names->info)
        debug_info_set_package_paths(names->info,
                                     debug_search_package_paths(symbolizer->search, path));
    else
        name_source_set_problem(&names->source, "%s", problem->str);
}

static bool describe_from_dwarf(ElfNames *names, uint64_t address, CodeLocations *places)
{
    if (names->symbolizer->hurry) {
        g_clear_pointer(&names->info, debug_info_free);
        explain_hurry(names);
        return false;
    }
    bool found = debug_info_describe(names->info, address, places);
    const char *missing_file = debug_info_missing_file(names->info);
    if (missing_file && !names->source.quality.problem)
        name_source_set_problem(
            &names->source,
            "inlined calls are missing, since %s is not where it was built; put the .dwo files back or give their .dwp, with \"tickscope symbols FILE --symbol-path DIR\"",
            missing_file);
    return found;
}

static bool describe_from_files(ElfNames *names, uint64_t address, CodeLocations *places)
{
    if (names->info && describe_from_dwarf(names, address, places))
        return true;
    if (names->go && go_table_describe(names->go, address, places))
        return true;

    const Symbol *symbol = symbol_table_find(names->symbols, address);
    const AddressRange *function =
        symbol && symbol->is_sized ? NULL : find_function_range(names, address);
    /* A symbol without a size ends, at the latest, where another function starts. */
    if (symbol && !(function && function->start > symbol->range.start))
        symbol_table_describe(names->symbols, symbol, NULL, 0, places);
    else if (function)
        code_locations_add_offset(places, names->binary->path, function->start);
    return symbol || function;
}

static bool files_are_intact(const ElfNames *names)
{
    return (!names->code || binary_is_intact(names->code)) &&
           (!names->debug || binary_is_intact(names->debug));
}

static bool describe(NameSource *source, uint64_t address, CodeLocations *places)
{
    ElfNames *names = (ElfNames *)source;
    if (!names->is_loaded)
        load(names);
    guint earlier_count = places->items->len;
    int64_t now_us = g_get_monotonic_time();
    bool found =
        names->symbols && (now_us - names->intact_us < INTACT_US || files_are_intact(names));
    if (found) {
        uint64_t link_address =
            names->numbering == FILE_OFFSETS ? binary_address_at(names->code, address) : address;
        found = describe_from_files(names, link_address, places);
        if (found)
            folds_mark(names->folds, link_address, places, earlier_count);
    }
    /* Checked afterwards too, since what was read from a changing file means nothing. */
    if (!files_are_intact(names)) {
        found = false;
        g_array_set_size(places->items, earlier_count);
        unload(names);
        explain_missing_file(names, "");
    }
    names->intact_us = now_us;
    if (!found)
        code_locations_add_offset(places, names->binary->path, address);
    return true;
}

static char *prefer_symbol(NameSource *source, uint64_t address, const char *symbol)
{
    ElfNames *names = (ElfNames *)source;
    return elf_names_symbols(source) && files_are_intact(names)
               ? folds_prefer(names->folds, address, symbol)
               : NULL;
}

static void list_inlined(NameSource *source, uint64_t address, CodeLocations *places)
{
    ElfNames *names = (ElfNames *)source;
    if (!names->is_loaded)
        load(names);
    if (names->info && !names->symbolizer->hurry && files_are_intact(names))
        debug_info_list_inlined(names->info, address, places);
}

static bool find_function(NameSource *source, uint64_t address, AddressRange *function)
{
    ElfNames *names = (ElfNames *)source;
    if (!names->is_loaded)
        load(names);
    if (!names->code_elf || !names->symbols || names->numbering == FILE_OFFSETS ||
        names->symbolizer->hurry || gelf_getclass(names->code_elf) != ELFCLASS64 ||
        !files_are_intact(names))
        return false;
    const Symbol *symbol = symbol_table_find(names->symbols, address);
    const AddressRange *range =
        symbol && symbol->is_sized ? NULL : find_function_range(names, address);
    if (symbol && !(range && range->start >= symbol->range.start))
        range = &symbol->range;
    GoFunction go;
    if (names->go && go_table_find(names->go, address, &go))
        range = &go.range;
    const CodeSegment *segment = range ? ranges_find(names->code->segments, range->start) : NULL;
    if (!segment)
        return false;
    *function = (AddressRange){range->start, MIN(range->end, segment->range.end)};
    return range_holds(function, address);
}

static GBytes *read_code(NameSource *source, AddressRange range)
{
    const Binary *file = ((ElfNames *)source)->code;
    const CodeSegment *segment = ranges_find(file->segments, range.start);
    off_t offset = segment->file_offset + (range.start - segment->range.start);
    ssize_t size_bytes = range.end - range.start;
    g_autofree uint8_t *bytes = g_malloc(size_bytes);
    if (pread(file->fd, bytes, size_bytes, offset) != size_bytes || !binary_is_intact(file))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size_bytes);
}

static void rest(NameSource *source)
{
    ElfNames *names = (ElfNames *)source;
    if (names->code_elf)
        elf_file_release_pages(names->code_elf);
    if (names->debug_elf)
        elf_file_release_pages(names->debug_elf);
    if (names->info)
        debug_info_rest(names->info);
}

static void clear(NameSource *source)
{
    ElfNames *names = (ElfNames *)source;
    unload(names);
    if (names->remarks)
        g_string_free(names->remarks, TRUE);
}

NameSource *elf_names_new(Symbolizer *symbolizer, const Binary *binary, Numbering numbering)
{
    ElfNames *names = g_new0(ElfNames, 1);
    names->source = (NameSource){.describe = describe,
                                 .list_inlined = list_inlined,
                                 .find_function = find_function,
                                 .read_code = read_code,
                                 .prefer_symbol = prefer_symbol,
                                 .rest = rest,
                                 .clear = clear};
    names->symbolizer = symbolizer;
    names->binary = binary;
    names->numbering = numbering;
    return &names->source;
}
