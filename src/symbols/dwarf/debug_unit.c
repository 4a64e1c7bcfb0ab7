#include "symbols/dwarf/debug_unit.h"

#include <dwarf.h>

#define ORIGIN_STEP_LIMIT 8
#define NO_PARENT (-1)

/* What libdw keeps for each row of a line table, and for a unit's abbreviations and files. */
#define LINE_ROW_BYTES 64
#define UNIT_BYTES (64 << 10)

typedef struct InlinedCall {
    Dwarf_Die die;
    int parent; /* an index, or NO_PARENT */
} InlinedCall;

typedef struct IndexedRange {
    AddressRange range;
    int index;
} IndexedRange;

typedef struct Function {
    Dwarf_Die die;
    /* Read when an address first falls in the function. Callers come before their callees. */
    GArray *calls;
    GArray *call_ranges;
} Function;

struct DebugUnit {
    Dwarf_Die die;  /* has the line table */
    Dwarf_Die tree; /* has the functions: the unit's own entry, or that in its .dwo */
    bool lacks_tree;
    PackagedUnit *packaged;  /* that has the tree; or NULL */
    Dwarf_Addr unit_address; /* as in a RangeCursor */
    SymbolTable *symbols;
    GArray *functions;
    GArray *function_ranges;
    GHashTable *symbol_by_origin;
    size_t size_bytes;
};

bool debug_die_next_range(Dwarf_Die *die, RangeCursor *cursor, AddressRange *range)
{
    /* Linkers point the ranges of discarded code at 0, 1 or the top of memory. */
    while ((cursor->position = dwarf_ranges(die, cursor->position, &cursor->base, &range->start,
                                            &range->end)) > 0) {
        bool is_relative = cursor->position > 1 && !cursor->base;
        range->start += is_relative ? cursor->unit_address : 0;
        range->end += is_relative ? cursor->unit_address : 0;
        if (range->start > 1 && range->start < range->end)
            return true;
    }
    return false;
}

Dwarf_Die debug_die_origin(Dwarf_Die *die)
{
    Dwarf_Die origin = *die;
    for (int step = 0; step < ORIGIN_STEP_LIMIT; step++) {
        Dwarf_Attribute attribute;
        Dwarf_Die next;
        if (!dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &attribute), &next))
            break;
        origin = next;
    }
    return origin;
}

/* Returns how many ranges the entry has. */
static guint add_ranges(const DebugUnit *unit, GArray *ranges, Dwarf_Die *die, guint index)
{
    guint earlier_count = ranges->len;
    IndexedRange item = {.index = (int)index};
    for (RangeCursor cursor = {.unit_address = unit->unit_address};
         debug_die_next_range(die, &cursor, &item.range);)
        g_array_append_val(ranges, item);
    return ranges->len - earlier_count;
}

static void add_function(DebugUnit *unit, Dwarf_Die *die)
{
    guint first = unit->function_ranges->len;
    if (!add_ranges(unit, unit->function_ranges, die, unit->functions->len))
        return;
    g_array_append_vals(unit->functions, &(Function){.die = *die}, 1);

    uint64_t entry = g_array_index(unit->function_ranges, IndexedRange, first).range.start;
    const Symbol *symbol = symbol_table_find(unit->symbols, entry);
    void *origin = debug_die_origin(die).addr;
    /* Of a function and its clones, only the function can have a global symbol. */
    if (symbol && symbol->range.start == entry &&
        (!symbol->unit || !g_hash_table_contains(unit->symbol_by_origin, origin)))
        g_hash_table_insert(unit->symbol_by_origin, origin, (void *)symbol);
}

static bool may_hold_functions(Dwarf_Die *die)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_lexical_block:
    case DW_TAG_subprogram:
        return true;
    default:
        return false;
    }
}

static void index_functions(DebugUnit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    for (int status = dwarf_child(parent, &die); status == 0;
         status = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_function(unit, &die);
        if (depth < SCOPE_DEPTH_LIMIT && may_hold_functions(&die))
            index_functions(unit, &die, depth + 1);
    }
}

static void clear_function(void *data)
{
    Function *function = data;
    g_clear_pointer(&function->calls, g_array_unref);
    g_clear_pointer(&function->call_ranges, g_array_unref);
}

static const char *split_file_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(die, DW_AT_dwo_name, &attribute));
    return name ? name : dwarf_formstring(dwarf_attr(die, DW_AT_GNU_dwo_name, &attribute));
}

/* libdw takes a skeleton of DWARF 4 that has children, as rustc writes them, for a split unit. */
static void find_tree(DebugUnit *unit, PackageSearch *search, void *context)
{
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    if (type == DW_UT_skeleton && split.addr) {
        unit->tree = split;
    } else if (split_file_name(&unit->die) && (unit->packaged = search(context, &unit->die))) {
        unit->tree = unit->packaged->die;
        dwarf_lowpc(&unit->die, &unit->unit_address);
    } else {
        unit->lacks_tree = type == DW_UT_skeleton;
    }
}

DebugUnit *debug_unit_new(Dwarf_Die *die, SymbolTable *symbols, PackageSearch *search,
                          void *context)
{
    DebugUnit *unit = g_new0(DebugUnit, 1);
    unit->die = unit->tree = *die;
    unit->symbols = symbols;
    unit->functions = g_array_new(FALSE, FALSE, sizeof(Function));
    g_array_set_clear_func(unit->functions, clear_function);
    unit->function_ranges = g_array_new(FALSE, FALSE, sizeof(IndexedRange));
    unit->symbol_by_origin = g_hash_table_new(NULL, NULL);

    find_tree(unit, search, context);
    /* An assembler describes each alias as a function of its own, so its symbols are better. */
    if (dwarf_srclang(&unit->tree) != DW_LANG_Mips_Assembler)
        index_functions(unit, &unit->tree, 0);
    ranges_sort(unit->function_ranges);

    Dwarf_Lines *lines;
    size_t row_count = 0;
    dwarf_getsrclines(&unit->die, &lines, &row_count);
    unit->size_bytes = UNIT_BYTES + row_count * LINE_ROW_BYTES +
                       unit->function_ranges->len * (sizeof(Function) + sizeof(IndexedRange));
    /* libdw keeps a .dwo mapped, and its pages are out of reach. */
    size_t file_bytes = 0;
    if (unit->tree.cu != unit->die.cu && !unit->packaged)
        elf_rawfile(dwarf_getelf(dwarf_cu_getdwarf(unit->tree.cu)), &file_bytes);
    unit->size_bytes += file_bytes;
    return unit;
}

void debug_unit_free(DebugUnit *unit)
{
    g_array_unref(unit->functions);
    g_array_unref(unit->function_ranges);
    g_hash_table_unref(unit->symbol_by_origin);
    g_clear_pointer(&unit->packaged, packaged_unit_free);
    g_free(unit);
}

size_t debug_unit_size_bytes(const DebugUnit *unit)
{
    return unit->size_bytes;
}

const char *debug_unit_missing_file(DebugUnit *unit)
{
    return unit->lacks_tree ? split_file_name(&unit->die) : NULL;
}

const Symbol *debug_unit_symbol(const DebugUnit *unit, const Dwarf_Die *origin)
{
    return g_hash_table_lookup(unit->symbol_by_origin, origin->addr);
}

static void index_calls(const DebugUnit *unit, Function *function, Dwarf_Die *scope, int parent,
                        int depth)
{
    Dwarf_Die die;
    for (int status = dwarf_child(scope, &die); status == 0 && depth < SCOPE_DEPTH_LIMIT;
         status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine) {
            guint index = function->calls->len;
            g_array_append_vals(function->calls, &(InlinedCall){die, parent}, 1);
            add_ranges(unit, function->call_ranges, &die, index);
            index_calls(unit, function, &die, (int)index, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            index_calls(unit, function, &die, parent, depth + 1);
        }
    }
}

static Function *find_function(DebugUnit *unit, uint64_t address)
{
    const IndexedRange *found = ranges_find(unit->function_ranges, address);
    if (!found)
        return NULL;
    Function *function = &g_array_index(unit->functions, Function, found->index);
    if (!function->calls) {
        function->calls = g_array_new(FALSE, FALSE, sizeof(InlinedCall));
        function->call_ranges = g_array_new(FALSE, FALSE, sizeof(IndexedRange));
        index_calls(unit, function, &function->die, NO_PARENT, 0);
        unit->size_bytes += function->calls->len * sizeof(InlinedCall) +
                            function->call_ranges->len * sizeof(IndexedRange);
    }
    return function;
}

GArray *debug_unit_list_inlined(DebugUnit *unit, uint64_t address)
{
    GArray *copies = g_array_new(FALSE, FALSE, sizeof(InlinedCopy));
    const Function *function = find_function(unit, address);
    for (guint i = 0; function && i < function->calls->len; i++)
        g_array_append_vals(
            copies, &(InlinedCopy){.die = g_array_index(function->calls, InlinedCall, i).die}, 1);
    for (guint i = 0; function && i < function->call_ranges->len; i++) {
        const IndexedRange *item = &g_array_index(function->call_ranges, IndexedRange, i);
        g_array_index(copies, InlinedCopy, item->index).size_bytes +=
            item->range.end - item->range.start;
    }
    return copies;
}

size_t debug_unit_find_scopes(DebugUnit *unit, uint64_t address,
                              Dwarf_Die scopes[SCOPE_DEPTH_LIMIT + 1])
{
    const Function *function = find_function(unit, address);
    if (!function)
        return 0;
    int index = NO_PARENT;
    for (guint i = function->call_ranges->len; i-- && index == NO_PARENT;) {
        const IndexedRange *item = &g_array_index(function->call_ranges, IndexedRange, i);
        if (range_holds(&item->range, address))
            index = item->index;
    }
    size_t count = 0;
    while (index != NO_PARENT) {
        const InlinedCall *call = &g_array_index(function->calls, InlinedCall, index);
        scopes[count++] = call->die;
        index = call->parent;
    }
    scopes[count++] = function->die;
    return count;
}

/* One header has one path, however each unit reached it. Distributions record relative folders,
 * which libdw has prefixed to some paths already. */
static char *complete_path(Dwarf_Die *unit_die, const char *path)
{
    if (!path)
        return NULL;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit_die, DW_AT_comp_dir, &attribute));
    g_autofree char *whole = g_path_is_absolute(path) || !folder || g_str_has_prefix(path, folder)
                                 ? g_strdup(path)
                                 : g_build_filename(folder, path, NULL);
    return g_path_is_absolute(whole) ? g_canonicalize_filename(whole, NULL)
                                     : g_steal_pointer(&whole);
}

char *debug_unit_find_line(DebugUnit *unit, uint64_t address, int64_t *line)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int number = 0;
    dwarf_lineno(row, &number);
    *line = number;
    return complete_path(&unit->die, dwarf_linesrc(row, NULL, NULL));
}

/* dwarf_decl_file takes neither DWARF 5's file 0 nor split units. */
char *debug_unit_file(DebugUnit *unit, Dwarf_Attribute *attribute)
{
    Dwarf_Word index;
    Dwarf_Die owner = unit->die;
    Dwarf_Files *files;
    if (dwarf_formudata(attribute, &index) != 0 ||
        (attribute->cu != unit->tree.cu &&
         !dwarf_cu_die(attribute->cu, &owner, NULL, NULL, NULL, NULL, NULL, NULL)) ||
        dwarf_getsrcfiles(&owner, &files, NULL) != 0)
        return NULL;
    return complete_path(&owner, dwarf_filesrc(files, index, NULL, NULL));
}
