#include "analysis/instructions/data_map.h"

#include "analysis/query/label.h"

static int compare_spans(const void *first, const void *second)
{
    const DataSpan *a = first, *b = second;
    return COMPARE(a->start, b->start);
}

/* Of several names for one place, the first stays. */
static void put_in_order(GArray *spans)
{
    g_array_sort(spans, compare_spans);
    DataSpan *all = (DataSpan *)spans->data;
    guint count = 0;
    for (guint i = 0; i < spans->len; i++)
        if (count == 0 || all[i].start - all[count - 1].start >= all[count - 1].size_bytes)
            all[count++] = all[i];
    g_array_set_size(spans, count);
}

DataMap *data_map_new(Capture *capture)
{
    DataMap *map = g_new(DataMap, 1);
    map->variables = g_array_new(FALSE, FALSE, sizeof(DataSpan));
    map->regions = g_array_new(FALSE, FALSE, sizeof(DataSpan));
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_DATA); id++) {
        const DataRow *row = capture_get(capture, STREAM_DATA, id);
        if (row->address < 0 || row->size_bytes <= 0)
            continue;
        bool is_variable = row->kind == DATA_VARIABLE;
        if (!is_variable && !g_hash_table_contains(firsts, row->name))
            g_hash_table_insert(firsts, (char *)row->name, (void *)row);
        const DataRow *first = is_variable ? row : g_hash_table_lookup(firsts, row->name);
        DataSpan span = {row->address, row->size_bytes, first->id};
        g_array_append_val(is_variable ? map->variables : map->regions, span);
    }
    put_in_order(map->variables);
    put_in_order(map->regions);
    return map;
}

void data_map_free(DataMap *map)
{
    if (!map)
        return;
    g_array_unref(map->variables);
    g_array_unref(map->regions);
    g_free(map);
}

/* The span that holds `address`, or else the gap that does, with an id of 0. */
static DataSpan find_in(const GArray *spans, uint64_t address)
{
    const DataSpan *all = (const DataSpan *)spans->data;
    guint after = 0;
    for (guint high = spans->len; after < high;) {
        guint middle = (after + high) / 2;
        if (all[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    uint64_t start = after ? all[after - 1].start + all[after - 1].size_bytes : 0;
    if (address < start)
        return all[after - 1];
    return (DataSpan){start, (after < spans->len ? all[after].start : UINT64_MAX) - start, 0};
}

DataSpan data_map_find(const DataMap *map, uint64_t address)
{
    DataSpan variable = find_in(map->variables, address);
    if (variable.data_id)
        return variable;
    DataSpan region = find_in(map->regions, address);
    uint64_t start = MAX(variable.start, region.start);
    uint64_t end = MIN(variable.start + variable.size_bytes, region.start + region.size_bytes);
    return (DataSpan){start, end - start, region.data_id};
}

const char *data_label(const Filter *filter, int64_t data_id)
{
    const DataRow *row = capture_get(filter->capture, STREAM_DATA, data_id);
    const char *slash = strrchr(row->name, '/');
    switch (row->kind) {
    case DATA_STACK:
        return "Stack";
    case DATA_MODULE:
        return label_printf(filter, "Other data of %s", slash ? slash + 1 : row->name);
    case DATA_VARIABLE:
    case DATA_FILE:
        return row->name;
    default:
        return "Heap";
    }
}

const char *data_kind_label(Capture *capture, int64_t data_id)
{
    int64_t kind = ((const DataRow *)capture_get(capture, STREAM_DATA, data_id))->kind;
    return kind == DATA_STACK                             ? "stack"
           : kind == DATA_FILE                            ? "file"
           : kind == DATA_MODULE || kind == DATA_VARIABLE ? "global"
                                                          : "heap";
}
