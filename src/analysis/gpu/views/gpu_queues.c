/* How busy each GPU queue was, how long its work waited to start, and how much of it overlapped. */
#include "analysis/gpu/gpu.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"queue", "Queue", COLUMN_TEXT, COLUMN_SHOWN},
    {"batches", "Batches", COLUMN_COUNT, COLUMN_SHOWN},
    {"busy", "Busy", COLUMN_DURATION, COLUMN_SHOWN},
    {"busy_percent", "Busy %", COLUMN_PERCENT, COLUMN_SHOWN},
    {"overlapped", "Beside another queue", COLUMN_DURATION, COLUMN_SHOWN},
    {"mean_latency", "Mean latency", COLUMN_DURATION, COLUMN_SHOWN},
    {"max_latency", "Max latency", COLUMN_DURATION, COLUMN_SHOWN},
    {"duration", "Longest batch", COLUMN_DURATION, COLUMN_SHOWN},
    {"device", "Device", COLUMN_TEXT, COLUMN_EXTRA},
    {"start", "Longest at", COLUMN_TIME, COLUMN_EXTRA},
    GPU_LINK_COLUMNS,
};

typedef struct Use {
    int64_t count;
    int64_t busy_ns;
    int64_t overlapped_ns;
    int64_t latency_ns; /* the sum */
    int64_t max_latency_ns;
    int64_t busy_until_ns;
    EventRow longest;
} Use;

/* Goes through time in the order of the batches' starts. */
typedef struct Sweep {
    GPtrArray *busy; /* the uses whose queue may be busy now */
    int64_t now_ns;
} Sweep;

static void sweep_to(Sweep *sweep, int64_t time_ns)
{
    while (sweep->now_ns < time_ns) {
        int64_t next_ns = time_ns;
        for (guint i = sweep->busy->len; i-- > 0;) {
            const Use *use = sweep->busy->pdata[i];
            if (use->busy_until_ns <= sweep->now_ns)
                g_ptr_array_remove_index_fast(sweep->busy, i);
            else
                next_ns = MIN(next_ns, use->busy_until_ns);
        }
        for (guint i = 0; i < sweep->busy->len; i++) {
            Use *use = sweep->busy->pdata[i];
            use->busy_ns += next_ns - sweep->now_ns;
            use->overlapped_ns += sweep->busy->len > 1 ? next_ns - sweep->now_ns : 0;
        }
        sweep->now_ns = next_ns;
    }
}

static void add_work(Sweep *sweep, Use *use, const GpuWorkRow *work)
{
    const Span *span = &work->event.span;
    sweep_to(sweep, span->start_ns);
    if (!g_ptr_array_find(sweep->busy, use, NULL))
        g_ptr_array_add(sweep->busy, use);
    use->busy_until_ns = MAX(use->busy_until_ns, span_end_ns(span));
    use->latency_ns = sum_of(use->latency_ns, work->latency_ns);
    use->max_latency_ns = MAX(use->max_latency_ns, work->latency_ns);
    if (use->count++ == 0 || span->duration_ns > use->longest.span.duration_ns)
        use->longest = work->event;
}

static void add_queue(Table *table, const Filter *filter, const Use *use)
{
    const Span *longest = &use->longest.span;
    const GpuQueueRow *queue = capture_gpu_queue(filter->capture, longest->lane);
    TABLE_ADD(table, cell_text(gpu_queue_label(filter, queue->id)), cell_integer(use->count),
              cell_integer(use->busy_ns), cell_percent(use->busy_ns, filter_length_ns(filter)),
              cell_integer(use->overlapped_ns), cell_integer(use->latency_ns / use->count),
              cell_integer(use->max_latency_ns), cell_integer(longest->duration_ns),
              cell_text(queue->device), cell_time(filter, longest->start_ns),
              GPU_LINK_CELLS(STREAM_GPU_WORK, &use->longest));
    if (!queue->is_calibrated && table->notes->len == 0)
        table_note(table, "The driver cannot calibrate its clock, so starts and latencies are "
                          "estimates; durations are exact.");
}

static Table *run(const Filter *filter, G_GNUC_UNUSED GError **error)
{
    const GArray *lanes = filter_visible_rows(filter, STREAM_GPU_QUEUES);
    g_autofree Use *uses = g_new0(Use, lanes->len);
    g_autoptr(GPtrArray) busy = g_ptr_array_new();
    Sweep sweep = {busy, filter->from_ns};
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_GPU_WORK);
    for (const GpuWorkRow *work; !filter_cancelled(filter) && (work = scan_next(scan));)
        add_work(&sweep, &uses[id_set_find(lanes, work->event.span.lane)], work);
    sweep_to(&sweep, filter->to_ns);

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < lanes->len; i++) {
        if (uses[i].count > 0)
            add_queue(table, filter, &uses[i]);
    }
    return view_explain_absence(filter, STREAM_GPU_WORK, table);
}

const View gpu_queues_view = {
    .name = "gpu-queues", .summary = "Each GPU queue's busy time, overlap and latency", .run = run};
