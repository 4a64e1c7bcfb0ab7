/* Each heap of GPU memory: what the title had allocated in the range, against the budget. */
#include <math.h>

#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "analysis/query/view.h"
#include "analysis/timeline/lookup.h"

static const Column columns[] = {
    {"heap", "Heap", COLUMN_TEXT, COLUMN_SHOWN},
    {"process", "Process", COLUMN_TEXT, COLUMN_SHOWN},
    {"allocated", "Allocated at the end", COLUMN_BYTES, COLUMN_SHOWN},
    {"peak", "Peak", COLUMN_BYTES, COLUMN_SHOWN},
    {"peak_used", "Peak used", COLUMN_BYTES, COLUMN_SHOWN},
    {"budget", "Least budget", COLUMN_BYTES, COLUMN_SHOWN},
    {"budget_percent", "Of budget", COLUMN_PERCENT, COLUMN_SHOWN},
    {"size", "Size", COLUMN_BYTES, COLUMN_SHOWN},
    {"device", "Device", COLUMN_TEXT, COLUMN_EXTRA},
    {"device_local", "Device-local", COLUMN_FLAG, COLUMN_EXTRA},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
    {"allocated_counter", "Counter of allocated MiB", COLUMN_TEXT, COLUMN_LINK},
    {"used_counter", "Counter of used MiB", COLUMN_TEXT, COLUMN_LINK},
};

/* In MiB; NAN where there is no value. */
typedef struct Extent {
    double low;
    double high;
    double last;
} Extent;

static bool widen(const Summary *summary, G_GNUC_UNUSED const void *longest, void *context)
{
    Extent *extent = context;
    extent->low = fmin(extent->low, summary->low);
    extent->high = fmax(extent->high, summary->high);
    return true;
}

/* A counter keeps each value until the next, so the last value before the range counts too. */
static Extent extent_of(const Filter *filter, int64_t counter_id)
{
    Extent extent = {NAN, NAN, NAN};
    CounterRow point;
    if (!counter_id || !lookup_counter(filter->capture, counter_id, filter->to_ns, &point))
        return extent;
    extent.last = point.value;
    if (lookup_counter(filter->capture, counter_id, filter->from_ns, &point))
        extent.low = extent.high = point.value;
    Selection selection =
        selection_of_lane(STREAM_COUNTERS, &counter_id, filter->from_ns, filter->to_ns);
    scan_summaries(filter->capture, &selection, filter_length_ns(filter) / 4096 + 1, widen,
                   &extent);
    return extent;
}

static Cell cell_bytes(double size_mib)
{
    return fabs(size_mib) < 0x1p40 ? cell_integer(llround(size_mib * 0x1p20)) : cell_null();
}

static Cell cell_counter(const Filter *filter, int64_t id)
{
    return cell_if(id, cell_text(capture_counter_name(filter->capture, id)->name));
}

static Table *run(const Filter *filter, G_GNUC_UNUSED GError **error)
{
    Table *table = TABLE_NEW(columns);
    table_show_if(table, "process", filter->process_ids->len > 1);
    const GArray *lanes = filter_visible_rows(filter, STREAM_GPU_HEAPS);
    for (guint i = 0; i < lanes->len; i++) {
        const GpuHeapRow *heap = capture_gpu_heap(filter->capture, id_set_at(lanes, i));
        Extent allocated = extent_of(filter, heap->allocated_counter_id);
        Extent used = extent_of(filter, heap->usage_counter_id);
        Extent budget = extent_of(filter, heap->budget_counter_id);
        TABLE_ADD(table, cell_text(heap->name), cell_text(label_process(filter, heap->process_id)),
                  cell_bytes(allocated.last), cell_bytes(allocated.high), cell_bytes(used.high),
                  cell_bytes(budget.low),
                  cell_if(isfinite(used.high), cell_percent(used.high, budget.low)),
                  cell_integer(heap->size_bytes), cell_text(heap->device),
                  cell_integer(heap->is_device_local != 0), cell_integer(heap->process_id),
                  cell_counter(filter, heap->allocated_counter_id),
                  cell_counter(filter, heap->usage_counter_id));
        if (!heap->budget_counter_id && table->notes->len == 0)
            table_note(table, "The driver reports no budget, since it lacks VK_EXT_memory_budget.");
    }
    return view_explain_absence(filter, STREAM_GPU_MEMORY, table);
}

const View gpu_heaps_view = {
    .name = "gpu-heaps", .summary = "Each heap of GPU memory, against its budget", .run = run};
