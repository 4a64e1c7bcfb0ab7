/* GPU memory that was live in the range, by call stack. */
#include "analysis/gpu/gpu.h"
#include "analysis/query/view.h"
#include "analysis/stacks/stack_table.h"

static Table *run(const Filter *filter, GError **error)
{
    bool takes_resources = filter_number(filter, "resources");
    g_auto(StackTally) tally = stack_tally_start(filter);
    g_autoptr(GArray) lanes = gpu_visible_lanes(filter, STREAM_GPU_HEAPS);
    Selection selection = gpu_selection(filter, STREAM_GPU_MEMORY, lanes);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const GpuMemoryRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        if ((row->kind != GPU_MEMORY_ALLOCATION) == takes_resources)
            stack_tally_add(&tally, row->thread_id, row->stack_id, row->size_bytes);
    }
    Table *table = stack_table_new(filter, tally.counts, COLUMN_BYTES, error);
    return table ? view_explain_absence(filter, STREAM_GPU_MEMORY, table) : NULL;
}

static const Parameter parameters[] = {
    {"resources", PARAMETER_FLAG, "Buffers and images, in place of allocations", NULL, NULL},
    STACK_TABLE_PARAMETERS,
    UNGROUPED_PARAMETER,
    {0}};

const View gpu_memory_stacks_view = {.name = "gpu-memory-stacks",
                                     .summary = "GPU memory by call stack",
                                     .parameters = parameters,
                                     .text_row_limit = 100,
                                     .run = run};
