/* What was recorded, where and how. It reads only the index, so it answers at once. */
#include "analysis/calls/profile.h"
#include "analysis/instructions/walk.h"
#include "analysis/query/label.h"
#include "analysis/query/view.h"
#include "base/duration.h"
#include "store/streams/rows_gpu.h"

static const Column columns[] = {
    {"fact", "Fact", COLUMN_TEXT, COLUMN_SHOWN},
    {"value", "Value", COLUMN_TEXT, COLUMN_SHOWN},
};

static void add_fact(Table *table, const char *fact, const char *value)
{
    if (value && *value)
        TABLE_ADD(table, cell_text(fact), cell_text(value));
}

/* The file may have several revisions of each. */
static int64_t count_call_paths(Capture *capture)
{
    int64_t count = 0;
    for (int64_t id = capture_last_id(capture, STREAM_CALL_NODES); id > 0; id--)
        count += capture_find(capture, STREAM_CALL_NODES, id) != NULL;
    return count;
}

static const char *describe_contents(const Filter *filter)
{
    static const struct {
        StreamKind kind;
        const char *one;
        const char *many;
    } kinds[] = {{STREAM_EVENTS, "event", "events"},
                 {STREAM_CALLS, "call", "calls"},
                 {STREAM_CALL_NODES, "path of calls", "paths of calls"},
                 {STREAM_GPU_WORK, "GPU batch", "GPU batches"},
                 {STREAM_MARKERS, "marker", "markers"},
                 {STREAM_COUNTERS, "counter value", "counter values"},
                 {STREAM_SAMPLES, "sample", "samples"},
                 {STREAM_CORE_RUNS, "switch onto a core", "switches onto a core"}};
    const TraceRow *trace = trace_of(filter->capture);
    const char *text =
        trace->id ? label_count(filter, trace->instruction_count, "instruction", "instructions")
                  : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        int64_t count = kinds[i].kind == STREAM_CALL_NODES
                            ? count_call_paths(filter->capture)
                            : capture_row_count(filter->capture, kinds[i].kind);
        if (count > 0)
            text = label_printf(filter, "%s%s%s", text ? text : "", text ? ", " : "",
                                label_count(filter, count, kinds[i].one, kinds[i].many));
    }
    return text ? text : "nothing";
}

static const char *describe_method(const Filter *filter)
{
    const char *access = capture_metadata(filter->capture, "access");
    const char *period = capture_metadata(filter->capture, "sample_period_ns");
    int64_t period_ns = 0;
    g_ascii_string_to_signed(period ? period : "", 10, 0, INT64_MAX, &period_ns, NULL);
    if (!access || period_ns == 0)
        return access ? label_printf(filter, "access: %s", access) : NULL;
    const char *stop_rate = capture_metadata(filter->capture, "stop_rate_hz");
    if (stop_rate)
        return label_printf(filter, "access: %s; a sample every %s on a core, from stops at %s Hz",
                            access, duration_format(period_ns).text, stop_rate);
    return label_printf(filter, "access: %s; a sample every %s on a core", access,
                        duration_format(period_ns).text);
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    Capture *capture = filter->capture;
    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < filter->process_ids->len; i++) {
        const ProcessRow *process = capture_process(capture, id_set_at(filter->process_ids, i));
        if (process->is_title)
            add_fact(table, "Title", label_process(filter, process->id));
    }
    int64_t length_ns = capture_end_ns(capture) - capture_start_ns(capture);
    add_fact(table, "Command", capture_metadata(capture, "command"));
    add_fact(table, "Length", duration_format(length_ns).text);
    if (filter_length_ns(filter) != length_ns)
        add_fact(table, "Range",
                 label_printf(filter, "%s from %s", duration_format(filter_length_ns(filter)).text,
                              label_time(filter, filter->from_ns)));
    add_fact(table, "Holds", describe_contents(filter));
    add_fact(table, "Processes",
             label_printf(filter, "%u shown of %s, with %s", filter->process_ids->len,
                          label_count(filter, capture_last_id(capture, STREAM_PROCESSES),
                                      "recorded", "recorded"),
                          label_count(filter, filter->thread_ids->len, "thread", "threads")));
    add_fact(table, "Method", describe_method(filter));
    if (capture_row_count(capture, STREAM_CALL_NODES) > 0 && hook_cost_ns(capture) > 0)
        add_fact(table, "Hooks",
                 label_printf(filter, "%.1f ns a call, subtracted from all but raw times",
                              hook_cost_ns(capture)));
    add_fact(table, "Machine", capture_metadata(capture, "machine"));
    add_fact(table, "Kernel", capture_metadata(capture, "kernel"));
    add_fact(table, "Recorded", capture_metadata(capture, "date"));
    g_autofree char *size = g_format_size(capture_size_bytes(capture));
    add_fact(table, "File size", size);
    return table;
}

const View facts_view = {
    .name = "facts", .summary = "What was recorded, where and how", .run = run};
