#include "symbols/dwarf/debug_info.h"

#include <dwarf.h>

#include "symbols/binary/elf_file.h"
#include "symbols/dwarf/debug_function.h"
#include "symbols/dwarf/debug_sections.h"

#define CACHE_LIMIT_BYTES (48 << 20)
#define FUNCTION_BYTES 512

/* Reading a unit's header maps in the pages around it too. */
#define UNITS_BETWEEN_RESTS 64

static const char *const needed_sections[] = {"info",     "abbrev",      "line", "line_str",
                                              "str",      "str_offsets", "addr", "ranges",
                                              "rnglists", "types",       NULL};

typedef struct UnitRange {
    AddressRange range;
    Dwarf_Die die;
} UnitRange;

struct DebugInfo {
    SymbolTable *symbols;
    DebugPool *pool;
    Elf *elf;
    Binary *supplement; /* shared with other debug files by dwz; or NULL */
    Elf *supplement_elf;
    GPtrArray *inflated;  /* sections of both files */
    char **package_paths; /* until a unit's .dwo is not found */
    GPtrArray *packages;
    char *missing_file;

    /* libdw frees nothing before dwarf_end, so all of this is dropped and made again together. */
    Dwarf *dwarf;
    Dwarf *supplement_dwarf;
    GArray *unit_ranges;
    DieParents *parents;
    GHashTable *units;     /* DebugUnit by Dwarf_CU */
    GHashTable *functions; /* by the address of each function's origin */
};

void debug_info_rest(DebugInfo *info)
{
    elf_file_release_pages(info->elf);
    if (info->supplement_elf)
        elf_file_release_pages(info->supplement_elf);
    FOR_EACH_POINTER (DebugPackage, package, info->packages)
        debug_package_rest(package);
}

/* dwarf_addrdie needs .debug_aranges, which clang does not write. */
static void index_units(DebugInfo *info)
{
    Dwarf_CU *unit = NULL;
    UnitRange item;
    for (size_t count = 1;
         dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &item.die, NULL) == 0; count++) {
        for (RangeCursor cursor = {0}; debug_die_next_range(&item.die, &cursor, &item.range);)
            g_array_append_val(info->unit_ranges, item);
        if (count % UNITS_BETWEEN_RESTS == 0)
            debug_info_rest(info);
    }
    ranges_sort(info->unit_ranges);
}

static void open_dwarf(DebugInfo *info)
{
    info->unit_ranges = g_array_new(FALSE, FALSE, sizeof(UnitRange));
    info->units = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)debug_unit_free);
    info->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)debug_function_free);
    info->parents = die_parents_new(&info->pool->cached_bytes);
    info->dwarf = dwarf_begin_elf(info->elf, DWARF_C_READ, NULL);
    if (!info->dwarf)
        return;
    if (info->supplement_elf) {
        info->supplement_dwarf = dwarf_begin_elf(info->supplement_elf, DWARF_C_READ, NULL);
        dwarf_setalt(info->dwarf, info->supplement_dwarf);
    }
    index_units(info);
}

static void close_dwarf(DebugInfo *info)
{
    g_clear_pointer(&info->parents, die_parents_free);
    g_clear_pointer(&info->functions, g_hash_table_unref);
    g_clear_pointer(&info->units, g_hash_table_unref);
    g_clear_pointer(&info->unit_ranges, g_array_unref);
    g_clear_pointer(&info->dwarf, dwarf_end);
    g_clear_pointer(&info->supplement_dwarf, dwarf_end);
}

/* Hides the sections that are not needed. Returns how much memory inflating the rest takes. */
static size_t choose_sections(Elf *elf)
{
    elf_file_keep_dwarf_sections(elf, needed_sections);
    return debug_sections_inflated_bytes(elf);
}

/* Left alone, libdw would take any file that has the supplement's name. The section holds that
 * name, and then the build id. */
static bool open_supplement(DebugInfo *info, const Binary *file, DebugSearch *search,
                            GString *problem)
{
    ElfSection section;
    if (!elf_file_find_section(info->elf, ".gnu_debugaltlink", &section))
        return true;
    const Elf_Data *data = elf_rawdata(section.handle, NULL);
    const uint8_t *name_end = data ? memchr(data->d_buf, '\0', data->d_size) : NULL;
    if (!name_end)
        return true;
    size_t name_bytes = name_end + 1 - (const uint8_t *)data->d_buf;
    g_autofree char *build_id = build_id_format(name_end + 1, data->d_size - name_bytes);
    g_autoptr(GString) remarks = g_string_new(NULL);
    FileQuery query = {NEED_SUPPLEMENT, build_id, file->path, data->d_buf, 0};
    info->supplement = debug_search_find(search, &query, remarks);
    if (info->supplement && (info->supplement_elf = elf_file_map(info->supplement->fd)))
        return true;
    g_string_printf(
        problem,
        "no lines, since its debug information needs %s%s; give that file with --symbol-path",
        query.link_name, remarks->str);
    return false;
}

static bool load(DebugInfo *info, const Binary *file, DebugSearch *search, GString *problem)
{
    if (!open_supplement(info, file, search, problem))
        return false;
    size_t inflated_bytes = choose_sections(info->elf);
    if (info->supplement_elf)
        inflated_bytes += choose_sections(info->supplement_elf);
    if (inflated_bytes > info->pool->inflation_left_bytes) {
        g_string_printf(
            problem,
            "no lines yet, since its debug information inflates to %zu MB, more than a recording can spare; run \"tickscope symbols FILE\"",
            inflated_bytes >> 20);
        return false;
    }

    debug_sections_inflate_zstd(info->elf, info->inflated);
    if (info->supplement_elf)
        debug_sections_inflate_zstd(info->supplement_elf, info->inflated);
    open_dwarf(info);
    if (info->unit_ranges->len)
        info->pool->inflation_left_bytes -= inflated_bytes;
    else
        g_string_printf(
            problem,
            "no lines, since the debug information in %s describes no code; rebuild it with -g",
            file->path);
    return info->unit_ranges->len > 0;
}

DebugInfo *debug_info_new(const Binary *file, SymbolTable *symbols, DebugSearch *search,
                          DebugPool *pool, GString *problem)
{
    return debug_info_new_from(elf_file_map(file->fd), file, symbols, search, pool, problem);
}

DebugInfo *debug_info_new_from(Elf *elf, const Binary *file, SymbolTable *symbols,
                               DebugSearch *search, DebugPool *pool, GString *problem)
{
    DebugInfo *info = g_new0(DebugInfo, 1);
    info->elf = elf;
    info->symbols = symbols;
    info->pool = pool;
    info->inflated = g_ptr_array_new_with_free_func(g_free);
    info->packages = g_ptr_array_new_with_free_func((GDestroyNotify)debug_package_free);
    pool->members = g_slist_prepend(pool->members, info);
    if (!load(info, file, search, problem))
        g_clear_pointer(&info, debug_info_free);
    return info;
}

void debug_info_free(DebugInfo *info)
{
    info->pool->members = g_slist_remove(info->pool->members, info);
    close_dwarf(info);
    elf_end(info->elf);
    elf_end(info->supplement_elf);
    g_ptr_array_unref(info->inflated);
    g_ptr_array_unref(info->packages);
    g_strfreev(info->package_paths);
    binary_free(info->supplement);
    g_free(info->missing_file);
    g_free(info);
}

const char *debug_info_missing_file(const DebugInfo *info)
{
    return info->missing_file;
}

void debug_info_set_package_paths(DebugInfo *info, char **paths)
{
    info->package_paths = paths;
}

/* A unit's id is a hash of its contents, so a package from another build does no harm. */
static PackagedUnit *find_packaged_unit(void *context, Dwarf_Die *skeleton)
{
    DebugInfo *info = context;
    g_auto(GStrv) paths = g_steal_pointer(&info->package_paths);
    for (char **path = paths; path && *path; path++) {
        DebugPackage *package = debug_package_open(*path, &info->pool->inflation_left_bytes);
        if (package)
            g_ptr_array_add(info->packages, package);
    }
    PackagedUnit *unit = NULL;
    for (guint i = 0; !unit && i < info->packages->len; i++)
        unit = debug_package_find(info->packages->pdata[i], skeleton);
    return unit;
}

static DebugUnit *find_unit(DebugInfo *info, uint64_t address)
{
    if (info->pool->cached_bytes > CACHE_LIMIT_BYTES) {
        for (GSList *link = info->pool->members; link; link = link->next)
            close_dwarf(link->data);
        info->pool->cached_bytes = 0;
    }
    if (!info->unit_ranges)
        open_dwarf(info);
    UnitRange *found = ranges_find(info->unit_ranges, address);
    DebugUnit *unit = found ? g_hash_table_lookup(info->units, found->die.cu) : NULL;
    if (unit || !found)
        return unit;

    unit = debug_unit_new(&found->die, info->symbols, find_packaged_unit, info);
    g_hash_table_insert(info->units, found->die.cu, unit);
    info->pool->cached_bytes += debug_unit_size_bytes(unit);
    if (!info->missing_file)
        info->missing_file = g_strdup(debug_unit_missing_file(unit));
    debug_info_rest(info);
    return unit;
}

static const DebugFunction *function_of(DebugInfo *info, DebugUnit *unit, Dwarf_Die *scope)
{
    Dwarf_Die origin = debug_die_origin(scope);
    DebugFunction *function = g_hash_table_lookup(info->functions, origin.addr);
    if (!function) {
        function = debug_function_new(unit, info->parents, &origin);
        g_hash_table_insert(info->functions, origin.addr, function);
        info->pool->cached_bytes += FUNCTION_BYTES;
    }
    return function;
}

static void add_place(CodeLocations *places, const DebugFunction *function, const char *file,
                      int64_t line)
{
    code_locations_add(places, &(CodeLocation){function->text.name, function->text.signature,
                                               function->file, function->line, function->variant,
                                               .file = file, .line = line});
}

void debug_info_list_inlined(DebugInfo *info, uint64_t address, CodeLocations *places)
{
    DebugUnit *unit = find_unit(info, address);
    if (!unit)
        return;
    size_t earlier_bytes = debug_unit_size_bytes(unit);
    g_autoptr(GArray) copies = debug_unit_list_inlined(unit, address);
    info->pool->cached_bytes += debug_unit_size_bytes(unit) - earlier_bytes;
    g_autoptr(GHashTable) place_numbers = g_hash_table_new(NULL, NULL);
    FOR_EACH (InlinedCopy, copy, copies) {
        const DebugFunction *function = function_of(info, unit, &copy->die);
        if (!function->text.name)
            continue;
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(place_numbers, function));
        if (!number) {
            add_place(places, function, NULL, 0);
            number = places->items->len;
            g_hash_table_insert(place_numbers, (void *)function, GUINT_TO_POINTER(number));
        }
        CodeLocation *place = &g_array_index(places->items, CodeLocation, number - 1);
        place->copy_count++;
        place->size_bytes += (int64_t)copy->size_bytes;
    }
}

bool debug_info_describe(DebugInfo *info, uint64_t address, CodeLocations *places)
{
    DebugUnit *unit = find_unit(info, address);
    if (!unit)
        return false;
    Dwarf_Die scopes[SCOPE_DEPTH_LIMIT + 1];
    size_t earlier_bytes = debug_unit_size_bytes(unit);
    size_t count = debug_unit_find_scopes(unit, address, scopes);
    info->pool->cached_bytes += debug_unit_size_bytes(unit) - earlier_bytes;
    int64_t line;
    g_autofree char *file = debug_unit_find_line(unit, address, &line);

    if (!count || !function_of(info, unit, &scopes[count - 1])->text.name) {
        const Symbol *symbol = symbol_table_find(info->symbols, address);
        if (symbol)
            symbol_table_describe(info->symbols, symbol, file, line, places);
        return symbol != NULL;
    }
    /* Each scope's own line is where it called the scope inside it. */
    for (Dwarf_Die *scope = scopes; scope < scopes + count; scope++) {
        const DebugFunction *function = function_of(info, unit, scope);
        if (function->text.name)
            add_place(places, function, file, line);
        Dwarf_Attribute attribute;
        g_free(file);
        file = debug_unit_file(unit, dwarf_attr(scope, DW_AT_call_file, &attribute));
        line = debug_line_number(dwarf_attr(scope, DW_AT_call_line, &attribute));
    }
    return true;
}
