/* GPU memory that was live in the range: each heap's allocations, and what was placed in them. */
#include <inttypes.h>

#include "analysis/gpu/gpu.h"
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

#define ROW_LIMIT 100000

static const Column columns[] = {
    {"name", "Memory", COLUMN_TEXT, COLUMN_SHOWN},
    {"size", "Size", COLUMN_BYTES, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"offset", "Offset", COLUMN_BYTES, COLUMN_SHOWN},
    {"start", "From", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Lifetime", COLUMN_DURATION, COLUMN_SHOWN},
    {"freed", "Freed", COLUMN_FLAG, COLUMN_SHOWN},
    {"properties", "Properties", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_EXTRA},
    {"stack_id", "Stack id", COLUMN_ID, COLUMN_LINK},
};

enum {
    SIZE_COLUMN = 1
};

/* `rows` maps each heap and each allocation to its row of the table, plus one. */
static int parent_of(Table *table, const Filter *filter, GHashTable *rows, const GpuMemoryRow *row)
{
    if (row->kind != GPU_MEMORY_ALLOCATION)
        return GPOINTER_TO_INT(g_hash_table_lookup(rows, id_key(1, row->allocation_id))) - 1;
    int parent = GPOINTER_TO_INT(g_hash_table_lookup(rows, id_key(0, row->span.lane))) - 1;
    if (parent == TABLE_ROOT) {
        const GpuHeapRow *heap = capture_gpu_heap(filter->capture, row->span.lane);
        const char *name = filter->process_ids->len > 1
                               ? label_printf(filter, "%s, %s", heap->name,
                                              label_process(filter, heap->process_id))
                               : heap->name;
        parent = TABLE_ADD(table, cell_text(name), cell_integer(0), cell_text("heap"));
        g_hash_table_insert(rows, id_key(0, row->span.lane), GINT_TO_POINTER(parent + 1));
    }
    int64_t total_bytes = sum_of(table_row(table, parent)[SIZE_COLUMN].integer, row->size_bytes);
    table_set(table, parent, SIZE_COLUMN, cell_integer(total_bytes));
    return parent;
}

static int add_row(Table *table, const Filter *filter, int parent, const GpuMemoryRow *row)
{
    bool is_allocation = row->kind == GPU_MEMORY_ALLOCATION;
    const char *kind = gpu_memory_kind_name(row->kind);
    g_autofree char *handle = g_strdup_printf("%s %#" PRIx64, kind, row->handle);
    g_autoptr(GString) properties = g_string_new(NULL);
    return TABLE_ADD_CHILD(
        table, parent, cell_text(*row->name ? row->name : handle), cell_integer(row->size_bytes),
        cell_text(kind), cell_if(!is_allocation, cell_integer(row->offset_bytes)),
        cell_time(filter, row->span.start_ns), cell_integer(row->span.duration_ns),
        cell_integer(!row->truncated),
        cell_if(is_allocation, cell_text(gpu_memory_properties(row->property_flags, properties))),
        cell_if(row->thread_id, cell_text(label_thread(filter, row->thread_id))),
        cell_id(row->stack_id));
}

/* Allocations come first, since what is older than the capture all starts at one time. */
static Table *run(const Filter *filter, GError **error)
{
    Table *table = TABLE_NEW(columns);
    table->is_tree = true;
    g_autoptr(GHashTable) rows = id_map_new(NULL);
    Selection selection = filter_selection(filter, STREAM_GPU_MEMORY);
    for (int takes_contents = 0; takes_contents < 2; takes_contents++) {
        g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
        for (const GpuMemoryRow *row; table->row_count < ROW_LIMIT && (row = scan_next(scan));) {
            if ((row->kind != GPU_MEMORY_ALLOCATION) != takes_contents)
                continue;
            int added = add_row(table, filter, parent_of(table, filter, rows, row), row);
            if (!takes_contents)
                g_hash_table_insert(rows, id_key(1, row->allocation_id),
                                    GINT_TO_POINTER(added + 1));
        }
    }
    if (table->row_count >= ROW_LIMIT)
        table_note(table, "Only the first 100,000 are listed; choose a shorter range.");
    table_sort(table, "-size", error);
    return view_explain_absence(filter, STREAM_GPU_MEMORY, table);
}

const View gpu_memory_view = {.name = "gpu-memory",
                              .summary = "GPU allocations by heap, with their buffers and images",
                              .text_row_limit = 100,
                              .run = run};
