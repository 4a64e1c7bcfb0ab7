/* Where blocks lie: the address space in equal cells, of which only those in use are listed. */
#include "analysis/memory/allocations.h"
#include "analysis/query/id_map.h"
#include "analysis/query/view.h"

#define FINEST_BITS 8
#define CELL_LIMIT 16384

static const Column columns[] = {
    {"address", "Address", COLUMN_TEXT, COLUMN_SHOWN},
    {"size", "Cell", COLUMN_BYTES, COLUMN_SHOWN},
    {"gap", "Gap before", COLUMN_BYTES, COLUMN_SHOWN},
    {"bytes", "In use", COLUMN_BYTES, COLUMN_SHOWN},
    {"percent", "Filled", COLUMN_PERCENT, COLUMN_SHOWN},
    {"blocks", "Blocks that start here", COLUMN_COUNT, COLUMN_SHOWN},
    {"site", "Site of the largest block", COLUMN_TEXT, COLUMN_SHOWN},
    {"stack_id", "Stack id", COLUMN_ID, COLUMN_LINK},
};

typedef struct MapCell {
    uint64_t number; /* its address over its size */
    uint64_t used_bytes;
    int64_t block_count;
    uint64_t largest_bytes;
    int64_t stack_id;
} MapCell;

typedef struct Map {
    unsigned bits; /* of a cell's size */
    uint64_t cell_limit;
    GHashTable *places;
    GArray *cells;
} Map;

static void add_to_cell(Map *map, const MapCell *more)
{
    MapCell *cell = id_map_element(map->places, map->cells, GSIZE_TO_POINTER(more->number));
    cell->number = more->number;
    cell->used_bytes += more->used_bytes;
    cell->block_count += more->block_count;
    if (more->largest_bytes >= cell->largest_bytes) {
        cell->largest_bytes = more->largest_bytes;
        cell->stack_id = more->stack_id;
    }
}

static void double_cells(Map *map)
{
    g_autoptr(GArray) finer = map->cells;
    map->cells = g_array_new(FALSE, TRUE, sizeof(MapCell));
    g_hash_table_remove_all(map->places);
    map->bits++;
    for (guint i = 0; i < finer->len; i++) {
        MapCell *cell = &g_array_index(finer, MapCell, i);
        cell->number /= 2;
        add_to_cell(map, cell);
    }
}

static void add_block(Map *map, const AllocationRow *row)
{
    uint64_t first = row->address, size_bytes = row->size_bytes,
             last = first + MAX(size_bytes, 1) - 1;
    if (last < first)
        return;
    while (size_bytes >> map->bits > map->cell_limit)
        double_cells(map);
    for (uint64_t number = first >> map->bits; number <= last >> map->bits; number++) {
        uint64_t from = MAX(first, number << map->bits);
        uint64_t to = MIN(last, ((number + 1) << map->bits) - 1);
        add_to_cell(map, &(MapCell){number, MIN(to - from + 1, size_bytes), from == first,
                                    size_bytes, row->stack_id});
    }
    while (map->cells->len > map->cell_limit)
        double_cells(map);
}

static int compare_cells(const void *first, const void *second)
{
    const MapCell *a = first, *b = second;
    return COMPARE(a->number, b->number);
}

static Table *tabulate(const Filter *filter, const Map *map)
{
    Table *table = TABLE_NEW(columns);
    g_autoptr(GString) text = g_string_new(NULL);
    g_array_sort(map->cells, compare_cells);
    const MapCell *cells = (const MapCell *)map->cells->data;
    uint64_t cell_bytes = UINT64_C(1) << map->bits;
    for (guint i = 0; i < map->cells->len; i++) {
        const MapCell *cell = &cells[i];
        TABLE_ADD(table, cell_address(text, cell->number << map->bits), cell_integer(cell_bytes),
                  cell_id(i ? (cell->number - cell[-1].number - 1) << map->bits : 0),
                  cell_integer(cell->used_bytes), cell_percent(cell->used_bytes, cell_bytes),
                  cell_integer(cell->block_count),
                  cell_text(allocation_site(filter, cell->stack_id)), cell_id(cell->stack_id));
    }
    return table;
}

static Table *run(const Filter *filter, GError **error)
{
    g_auto(AllocationChoice) choice;
    if (!allocation_choice_init(&choice, filter, error))
        return NULL;
    Map map = {FINEST_BITS, CLAMP(filter_number(filter, "cells"), 4, CELL_LIMIT), id_map_new(NULL),
               g_array_new(FALSE, TRUE, sizeof(MapCell))};
    g_autoptr(Scan) scan = scan_new(filter->capture, &choice.selection);
    for (const AllocationRow *row; (row = allocation_next(&choice, scan));)
        add_block(&map, row);
    Table *table = tabulate(filter, &map);
    g_hash_table_unref(map.places);
    g_array_unref(map.cells);
    return memory_explain(filter, table);
}

static const Parameter parameters[] = {
    {"cells", PARAMETER_INTEGER, "Make the cells so large that at most this many are in use", "48"},
    ALLOCATION_PARAMETERS("live"),
    {0}};

const View allocation_map_view = {.name = "allocation-map",
                                  .summary = "Where an allocator's blocks lie, and how densely",
                                  .parameters = parameters,
                                  .run = run};
