#include "analysis/metrics/metric.h"

#include <math.h>

#include "analysis/events/event.h"
#include "analysis/events/frame_set.h"
#include "analysis/gpu/gpu.h"
#include "analysis/query/pattern.h"
#include "analysis/query/tally.h"
#include "base/duration.h"
#include "base/error.h"

/* This many rows are read one by one in about a tenth of a second. */
#define EXACT_ROW_LIMIT 2000000

/* Past that, a counter is read in about this many stretches. */
#define COUNTER_STRETCH_COUNT 20000

/* Larger values are left out, as NaNs are, so that sums stay finite. */
#define VALUE_LIMIT 1e280

/* In the order of the parameter's choices. */
enum {
    MEASURE_DURATION,
    MEASURE_EXECUTION,
    MEASURE_STALL,
    MEASURE_SELF
};

typedef struct ReadingScan {
    Metric *metric;
    ReadingVisitor *visit;
    void *context;
} ReadingScan;

static Selection select_rows(const Metric *metric)
{
    Selection selection = filter_selection(metric->filter, metric->stream);
    selection.lanes = &g_array_index(metric->lanes, int64_t, 0);
    selection.lane_count = metric->lanes->len;
    return selection;
}

static bool is_of_chosen_process(const Filter *filter, int64_t process_id)
{
    int64_t chosen = filter_number(filter, "of-process-id");
    return chosen == 0 || chosen == process_id;
}

static void choose_counters(Metric *metric, const char *pattern)
{
    const Filter *filter = metric->filter;
    g_auto(PatternSearch) search = pattern_search_start(pattern);
    for (guint i = 0; i < filter->counter_ids->len; i++) {
        const CounterNameRow *counter =
            capture_counter_name(filter->capture, id_set_at(filter->counter_ids, i));
        if (is_of_chosen_process(filter, counter->process_id))
            pattern_search_offer(&search, counter->name, counter->id);
    }
    for (guint i = 0; i < search.ids->len; i++)
        id_set_add(metric->lanes, id_set_at(search.ids, i));
}

static void choose_events(Metric *metric, const char *pattern)
{
    const Filter *filter = metric->filter;
    FrameSet frames = frame_set_choose(filter, pattern);
    if (!frames.pattern)
        return;
    metric->pattern = event_pattern_new(filter->capture, frames.pattern);
    metric->stream = frame_set_stream(&frames);
    for (guint i = 0; i < filter->lane_ids->len; i++) {
        LaneRow lane = capture_lane(filter->capture, id_set_at(filter->lane_ids, i));
        if (is_of_chosen_process(filter, lane.process_id) &&
            (!frames.thread_id || frames.on_any_thread || frames.thread_id == lane.id))
            id_set_add(metric->lanes, lane.id);
    }
}

static void choose_queues(Metric *metric, StreamKind stream, const char *pattern)
{
    const Filter *filter = metric->filter;
    metric->stream = stream;
    metric->pattern = event_pattern_new(filter->capture, pattern);
    const GArray *queues = filter_visible_rows(filter, STREAM_GPU_QUEUES);
    for (guint i = 0; i < queues->len; i++) {
        const GpuQueueRow *queue = capture_gpu_queue(filter->capture, id_set_at(queues, i));
        if (is_of_chosen_process(filter, queue->process_id))
            id_set_add(metric->lanes, queue->id);
    }
}

static bool is_on_queues(const Metric *metric)
{
    return metric->stream == STREAM_GPU_WORK || metric->stream == STREAM_GPU_EVENTS;
}

static bool count_rows(const Summary *summary, G_GNUC_UNUSED const void *longest, void *count)
{
    *(int64_t *)count = sum_of(*(int64_t *)count, summary->count);
    return *(int64_t *)count <= EXACT_ROW_LIMIT;
}

static bool has_few_rows(const Metric *metric)
{
    Capture *capture = metric->filter->capture;
    Selection selection = select_rows(metric);
    int64_t count = 0;
    if (capture_row_count(capture, selection.kind) > EXACT_ROW_LIMIT)
        scan_summaries(capture, &selection, (selection.to_ns - selection.from_ns) / 16 + 1,
                       count_rows, &count);
    return count <= EXACT_ROW_LIMIT;
}

static bool needs_rows(const Metric *metric)
{
    Selection selection = select_rows(metric);
    return metric->pattern && !event_pattern_suits_totals(metric->pattern, &selection);
}

static bool read_budget(Metric *metric, GError **error)
{
    const char *text = filter_text(metric->filter, "budget");
    if (!text)
        return true;
    if (!metric->is_counter) {
        int64_t budget_ns = 0;
        bool valid = duration_parse(text, &budget_ns, error);
        metric->budget = budget_ns;
        return valid;
    }
    char *end;
    metric->budget = g_ascii_strtod(text, &end);
    return (!*end && isfinite(metric->budget)) ||
           error_set(error, "\"%s\" is not a number; a counter's budget has no unit", text);
}

Metric *metric_new(const Filter *filter, GError **error)
{
    const char *event = filter_text(filter, "event");
    const char *counter = filter_text(filter, "counter");
    if (event && counter) {
        error_set(error, "a metric is of events or of a counter; drop --event or --counter");
        return NULL;
    }
    const char *gpu_event = filter_text(filter, "gpu-event");
    const char *gpu_work = filter_text(filter, "gpu-work");
    if ((event || counter) + !!gpu_event + !!gpu_work > 1) {
        error_set(error, "a metric is of one thing; give --gpu-event or --gpu-work alone");
        return NULL;
    }
    g_autoptr(Metric) metric = g_new(Metric, 1);
    *metric = (Metric){.filter = filter,
                       .is_counter = counter != NULL,
                       .budget = NAN,
                       .stream = counter ? STREAM_COUNTERS : STREAM_EVENTS,
                       .measure = filter_number(filter, "measure"),
                       .lanes = id_set_new()};
    if (!read_budget(metric, error))
        return NULL;
    if (counter)
        choose_counters(metric, counter);
    else if (gpu_event || gpu_work)
        choose_queues(metric, gpu_event ? STREAM_GPU_EVENTS : STREAM_GPU_WORK,
                      gpu_event ? gpu_event : gpu_work);
    else
        choose_events(metric, event);
    metric->reads_rows = has_few_rows(metric) || needs_rows(metric);
    return g_steal_pointer(&metric);
}

void metric_free(Metric *metric)
{
    if (!metric)
        return;
    event_pattern_free(metric->pattern);
    g_array_unref(metric->lanes);
    g_free(metric);
}

static bool pass_on(const ReadingScan *visit, const Reading *reading)
{
    visit->metric->estimated |= reading->count > 1;
    visit->visit(reading, visit->context);
    return !filter_cancelled(visit->metric->filter);
}

static double measure_of(int measure, int64_t duration_ns, int64_t stall_ns, int64_t children_ns)
{
    duration_ns = CLAMP(duration_ns, 0, TIME_LIMIT_NS);
    stall_ns = CLAMP(stall_ns, 0, duration_ns);
    const int64_t values[] = {[MEASURE_DURATION] = duration_ns,
                              [MEASURE_EXECUTION] = duration_ns - stall_ns,
                              [MEASURE_STALL] = stall_ns,
                              [MEASURE_SELF] = duration_ns - CLAMP(children_ns, 0, duration_ns)};
    return values[measure];
}

static bool visit_event(const ReadingScan *visit, const EventRow *event)
{
    if (!event_pattern_matches(visit->metric->pattern, event))
        return !filter_cancelled(visit->metric->filter);
    double value = measure_of(visit->metric->measure, event->span.duration_ns, event->stall_ns,
                              event->children_ns);
    return pass_on(visit, &(Reading){event->span, 1, value, value, value, &event->span});
}

static bool visit_total(const EventTotal *total, void *context)
{
    const ReadingScan *visit = context;
    const EventRow *longest = &total->longest;
    if (total->count <= 1 || !event_pattern_matches(visit->metric->pattern, longest))
        return visit_event(visit, longest);
    int measure = visit->metric->measure;
    Reading reading = {
        .span = total->span,
        .count = total->count,
        .sum = measure_of(measure, total->duration_ns, total->stall_ns, total->children_ns),
        .peak =
            measure_of(measure, longest->span.duration_ns, longest->stall_ns, longest->children_ns),
        .peak_span = &longest->span};
    reading.sum = MAX(reading.sum, reading.peak);
    reading.low = measure == MEASURE_DURATION ? CLAMP(total->shortest_ns, 0, reading.peak)
                                              : MIN(reading.peak, reading_rest_mean(&reading));
    return pass_on(visit, &reading);
}

static bool visit_counter(const Summary *summary, const void *longest, void *context)
{
    if (summary->count <= 0 || !(fabs(summary->low) + fabs(summary->high) < VALUE_LIMIT))
        return true;
    /* A summary keeps no sum, so its values are taken to lie midway. */
    double sum = (summary->low + summary->high) / 2 * summary->count;
    return pass_on(context, &(Reading){summary->span, summary->count, sum, summary->low,
                                       summary->high, longest});
}

static bool visit_row(ReadingScan *visit, const void *row)
{
    if (!visit->metric->is_counter)
        return visit_event(visit, row);
    const CounterRow *point = row;
    Summary summary = {.span = point->span, .count = 1, .low = point->value, .high = point->value};
    return visit_counter(&summary, row, visit);
}

static bool lacks_scheduling(const Metric *metric)
{
    return !metric->is_counter && !has_scheduling(metric->filter->capture) &&
           (metric->measure == MEASURE_EXECUTION || metric->measure == MEASURE_STALL);
}

void metric_visit(Metric *metric, ReadingVisitor *visitor, void *context)
{
    Capture *capture = metric->filter->capture;
    Selection selection = select_rows(metric);
    ReadingScan visit = {metric, visitor, context};
    if (metric->lanes->len == 0 || lacks_scheduling(metric))
        return;
    if (metric->reads_rows) {
        g_autoptr(Scan) scan = scan_new(capture, &selection);
        for (const void *row; (row = scan_next(scan)) && visit_row(&visit, row);)
            continue;
    } else if (metric->is_counter) {
        int64_t resolution_ns = (selection.to_ns - selection.from_ns) / COUNTER_STRETCH_COUNT;
        scan_summaries(capture, &selection, resolution_ns, visit_counter, &visit);
    } else {
        scan_event_totals(capture, &selection, visit_total, &visit);
    }
}

Table *metric_table_new(const Metric *metric, const Column *columns, int column_count)
{
    g_autofree Column *own = g_memdup2(columns, column_count * sizeof *columns);
    for (Column *column = own; column < own + column_count; column++) {
        if (column->kind == COLUMN_REAL && !metric->is_counter)
            column->kind = COLUMN_DURATION;
        if (g_str_equal(column->key, "name") && metric->is_counter)
            column->use = COLUMN_LINK;
    }
    return table_new(own, column_count);
}

Cell metric_cell(const Metric *metric, double value)
{
    return metric->is_counter ? cell_real(value) : cell_integer(llround(value));
}

Table *metric_explain(const Metric *metric, Table *table)
{
    if (lacks_scheduling(metric))
        table_note(table, "Execution and stall need scheduling data, which this capture lacks; "
                          "\"tickscope doctor\" says how to get it.");
    else if (table->row_count == 0)
        table_note(table, "The metric has no value in this range of the visible processes; "
                          "the view \"metrics\" lists those that have.");
    else if (metric->estimated)
        table_note(table, "Estimated from stored totals; a narrower range is exact.");
    return table;
}

void peak_offer(Peak *peak, const Metric *metric, const Reading *reading)
{
    if (peak->known && reading->peak <= peak->value)
        return;
    *peak = (Peak){.known = true, .value = reading->peak, .row.span = *reading->peak_span};
    if (!metric->is_counter)
        peak->row = *(const EventRow *)reading->peak_span;
    peak->lost_arguments = peak->row.more_arguments && peak->row.more_arguments->size_bytes;
    peak->row.more_arguments = NULL;
}

/* Reading an event again costs a chunk, which a graph can't afford for each of its points. */
static const char *peak_name(const Peak *peak, const Metric *metric, GString *buffer)
{
    const Filter *filter = metric->filter;
    return peak->lost_arguments ? event_full_name(filter, metric->stream, &peak->row)
                                : event_name(filter->capture, &peak->row, buffer);
}

void peak_fill_row(const Peak *peak, const Metric *metric, Table *table, int row)
{
    if (!peak->known)
        return;
    const Span *span = &peak->row.span;
    bool is_event = !metric->is_counter;
    g_autoptr(GString) name = g_string_new(NULL);
    const Cell cells[] = {
        cell_text(is_event ? peak_name(peak, metric, name) : NULL),
        cell_time(metric->filter, span->start_ns),
        cell_integer(span->duration_ns),
        cell_id(peak->row.id),
        cell_if(is_event && !is_on_queues(metric), cell_integer(span->lane)),
        cell_if(!is_event, cell_integer(span->lane)),
        cell_if(is_on_queues(metric), cell_text(gpu_element_kind(metric->stream))),
        cell_if(is_on_queues(metric), cell_integer(span->lane))};
    int first_column = table->column_count - (int)G_N_ELEMENTS(cells);
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_set(table, row, first_column + i, cells[i]);
}
