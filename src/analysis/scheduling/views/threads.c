/* How each thread spent its time. */
#include "analysis/events/event.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"tid", "tid", COLUMN_ID, COLUMN_SHOWN},
    {"running", "Running", COLUMN_DURATION, COLUMN_SHOWN},
    {"running_percent", "Of a core", COLUMN_PERCENT, COLUMN_SHOWN},
    {"ready", "Ready", COLUMN_DURATION, COLUMN_SHOWN},
    {"waiting", "Waiting", COLUMN_DURATION, COLUMN_SHOWN},
    {"runs", "Runs", COLUMN_COUNT, COLUMN_SHOWN},
    {"samples", "Samples", COLUMN_COUNT, COLUMN_SHOWN},
    {"events", "Events", COLUMN_COUNT, COLUMN_SHOWN},
    {"name", "Name", COLUMN_TEXT, COLUMN_EXTRA},
    {"pid", "pid", COLUMN_ID, COLUMN_EXTRA},
    {"priority", "Priority", COLUMN_ID, COLUMN_EXTRA},
    {"affinity", "Affinity", COLUMN_TEXT, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
};

typedef struct Use {
    int64_t state_ns[THREAD_WAITING + 1];
    int64_t run_count;
    int64_t row_counts[STREAM_KIND_COUNT];
} Use;

typedef struct Uses {
    const Filter *filter;
    StreamKind kind;
    Use *of_threads; /* in the order of the filter's threads */
} Uses;

static void add_rows(const void *row, int64_t count, int64_t busy_ns, void *context)
{
    const Uses *uses = context;
    int place = id_set_find(uses->filter->thread_ids, ((const Span *)row)->lane);
    if (place < 0)
        return;
    Use *use = &uses->of_threads[place];
    use->row_counts[uses->kind] = sum_of(use->row_counts[uses->kind], count);
    if (uses->kind != STREAM_THREAD_STATES)
        return;
    int64_t state = CLAMP(((const ThreadStateRow *)row)->state, THREAD_RUNNING, THREAD_WAITING);
    use->state_ns[state] = sum_of(use->state_ns[state], busy_ns);
    use->run_count = sum_of(use->run_count, state == THREAD_RUNNING ? count : 0);
}

static void add_thread(Table *table, const Filter *filter, const ThreadRow *thread, const Use *use)
{
    bool known = has_scheduling(filter->capture);
    int64_t running_ns = use->state_ns[THREAD_RUNNING];
    TABLE_ADD(table, cell_text(label_thread(filter, thread->id)), cell_integer(thread->tid),
              cell_if(known, cell_integer(running_ns)),
              cell_if(known, cell_percent(running_ns, filter_length_ns(filter))),
              cell_if(known, cell_integer(use->state_ns[THREAD_READY])),
              cell_if(known, cell_integer(use->state_ns[THREAD_WAITING])),
              cell_if(known, cell_integer(use->run_count)),
              cell_integer(use->row_counts[STREAM_SAMPLES]),
              cell_integer(use->row_counts[STREAM_EVENTS]), cell_text(thread->name),
              cell_id(capture_process(filter->capture, thread->process_id)->pid),
              cell_integer(thread->priority), cell_text(thread->affinity), cell_integer(thread->id),
              cell_id(thread->process_id));
}

static Table *run(const Filter *filter, GError **error)
{
    static const StreamKind kinds[] = {STREAM_THREAD_STATES, STREAM_SAMPLES, STREAM_EVENTS};
    g_autofree Use *uses = g_new0(Use, filter->thread_ids->len + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        tally_rows(filter, kinds[i], add_rows, &(Uses){filter, kinds[i], uses});

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < filter->thread_ids->len; i++)
        add_thread(table, filter, capture_thread(filter->capture, id_set_at(filter->thread_ids, i)),
                   &uses[i]);
    table_show_if(table, "events", capture_row_count(filter->capture, STREAM_EVENTS) > 0);
    table_sort(table, "-events", error);
    table_sort(table, "-running", error);
    return table;
}

const View threads_view = {.name = "threads",
                           .summary = "Each thread's time running, ready and waiting",
                           .text_row_limit = 100,
                           .run = run};
