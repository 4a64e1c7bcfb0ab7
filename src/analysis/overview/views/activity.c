/* How busy the visible processes were over time, for the overview of a title that has no frames.
 * It uses the best that the capture has: scheduling, samples, or outermost events. */
#include "analysis/query/view.h"
#include "analysis/timeline/track.h"

#define POINT_LIMIT 8192

static const Column columns[] = {
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"busy", "Busy threads", COLUMN_REAL, COLUMN_SHOWN},
};

static const Parameter parameters[] = {
    {"points", PARAMETER_INTEGER, "Divide the range into this many rows", "500"}, {0}};

typedef struct Activity {
    const Filter *filter;
    int64_t step_ns;
    int64_t period_ns;
    double *busy_ns; /* for each step */
} Activity;

/* Shares the busy time out evenly over the span. */
static bool spread(Activity *activity, Span span, double busy_ns)
{
    const Filter *filter = activity->filter;
    span.duration_ns = MAX(span.duration_ns, 1);
    int64_t end_ns = MIN(span_end_ns(&span), filter->to_ns) - filter->from_ns;
    for (int64_t at_ns = MAX(span.start_ns - filter->from_ns, 0); at_ns < end_ns;) {
        int64_t step = at_ns / activity->step_ns;
        int64_t next_ns = MIN(end_ns, (step + 1) * activity->step_ns);
        activity->busy_ns[step] += busy_ns * (next_ns - at_ns) / span.duration_ns;
        at_ns = next_ns;
    }
    return !filter_cancelled(filter);
}

static bool add_runs(const Summary *summary, const void *longest, void *context)
{
    Activity *activity = context;
    return !filter_has_process(activity->filter, ((const CoreRunRow *)longest)->process_id) ||
           spread(activity, summary->span, summary->busy_ns);
}

static bool add_samples(const Summary *summary, const void *longest G_GNUC_UNUSED, void *context)
{
    Activity *activity = context;
    Span span = summary->span;
    span.duration_ns += activity->period_ns;
    return spread(activity, span, (double)summary->count * activity->period_ns);
}

static bool add_events(const Summary *summary, const void *longest, void *context)
{
    return ((const EventRow *)longest)->depth != 0 ||
           spread(context, summary->span, summary->busy_ns);
}

static const struct {
    StreamKind kind;
    SummaryVisitor *add;
} measures[] = {
    {STREAM_CORE_RUNS, add_runs}, {STREAM_SAMPLES, add_samples}, {STREAM_EVENTS, add_events}};

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    int64_t point_count = CLAMP(filter_number(filter, "points"), 1, POINT_LIMIT);
    g_autofree double *busy_ns = g_new0(double, point_count);
    Activity activity = {filter, (filter->to_ns - filter->from_ns) / point_count + 1,
                         sample_period_ns(filter->capture), busy_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(measures); i++) {
        if (capture_row_count(filter->capture, measures[i].kind) == 0 ||
            (measures[i].kind == STREAM_SAMPLES && !samples_stand_for_time(filter->capture)))
            continue;
        Selection selection = filter_selection(filter, measures[i].kind);
        scan_summaries(filter->capture, &selection, activity.step_ns, measures[i].add, &activity);
        break;
    }

    Table *table = TABLE_NEW(columns);
    for (int64_t i = 0; i < point_count; i++)
        TABLE_ADD(table, cell_time(filter, filter->from_ns + i * activity.step_ns),
                  cell_integer(activity.step_ns), cell_real(busy_ns[i] / activity.step_ns));
    return table;
}

const View activity_view = {.name = "activity",
                            .summary = "How many threads were busy over time",
                            .parameters = parameters,
                            .run = run,
                            .unlisted = true};
