/* All that is known about one thing on the timeline. The first row is the thing itself. */
#include "analysis/events/fiber.h"
#include "analysis/query/view.h"
#include "analysis/timeline/element_table.h"
#include "analysis/timeline/element_work.h"
#include "analysis/timeline/gpu.h"
#include "analysis/timeline/lookup.h"
#include "analysis/timeline/spans.h"
#include "store/streams/rows_gpu.h"
#include "store/streams/rows_io.h"

#define STALL_COUNT 3
/* A stall of under this fraction of an event may hide behind a longer one. */
#define STALL_FRACTION 256

typedef struct Stalls {
    const Span *within;
    ThreadStateRow longest[STALL_COUNT]; /* longest first */
} Stalls;

static bool offer_stall(const Summary *summary G_GNUC_UNUSED, const void *longest, void *context)
{
    Stalls *stalls = context;
    ThreadStateRow state = *(const ThreadStateRow *)longest;
    if (state.state == THREAD_RUNNING || span_end_ns(&state.span) <= stalls->within->start_ns ||
        state.span.start_ns >= span_end_ns(stalls->within))
        return true;
    for (int i = 0; i < STALL_COUNT; i++) {
        if (state.span.duration_ns > stalls->longest[i].span.duration_ns) {
            ThreadStateRow displaced = stalls->longest[i];
            stalls->longest[i] = state;
            state = displaced;
        }
    }
    return true;
}

static void add_stalls(Table *table, const Filter *filter, const EventRow *event)
{
    Stalls stalls = {0};
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(Span));
    append_thread_spans(parts, filter->capture, &event->span);
    for (guint i = 0; i < parts->len; i++) {
        stalls.within = &g_array_index(parts, Span, i);
        Selection selection = selection_of_span(STREAM_THREAD_STATES, stalls.within);
        scan_summaries(filter->capture, &selection, event->span.duration_ns / STALL_FRACTION + 1,
                       offer_stall, &stalls);
    }
    for (int i = 0; i < STALL_COUNT && stalls.longest[i].span.duration_ns > 0; i++)
        element_add_state(table, filter, "stall", &stalls.longest[i]);
}

/* Gives the last row the core that its thread was on, or had last left, when it began. */
static void set_first_core(Table *table, const Filter *filter, const Span *span)
{
    ThreadStateRow state;
    if (lookup_state(filter->capture, span->lane, span->start_ns, &state) && state.cpu >= 0)
        element_set(table, "cpu", cell_integer(state.cpu));
}

static void describe_event(Table *table, const Filter *filter, const void *row)
{
    const EventRow *event = row;
    element_add_event(table, filter, "element", event);
    set_first_core(table, filter, &event->span);
    element_add_parents(table, filter, &event->span, event->depth);
    add_stalls(table, filter, event);
    element_add_arguments(table, filter, &(ArgumentOwner){event->span, event->id, 0});
    element_add_flows(table, filter, event);
    element_add_runs(table, filter, event);
    element_add_gpu_ties(table, filter, &event->span, false);
}

/* Of the markers of one instant, the timeline shows the first. */
static void describe_marker(Table *table, const Filter *filter, const void *row)
{
    element_describe_marker(table, filter, row);
    element_add_arguments(table, filter, &(ArgumentOwner){*(const Span *)row, .marker_rank = 1});
}

static void describe_call(Table *table, const Filter *filter, const void *row)
{
    element_add_call(table, filter, "element", row);
    set_first_core(table, filter, row);
    element_add_parents(table, filter, row, INT64_MAX);
    element_add_callers(table, filter, row);
    add_stalls(table, filter, row);
    element_add_gpu_ties(table, filter, row, false);
}

static void describe_state(Table *table, const Filter *filter, const void *row)
{
    const ThreadStateRow *state = row;
    element_explain_state(table, filter, state);
    element_add_gpu_ties(table, filter, &state->span, state->state == THREAD_WAITING);
}

static void describe_run(Table *table, const Filter *filter, const void *row)
{
    const CoreRunRow *run = row;
    ThreadStateRow running = {.span = {run->thread_id, run->span.start_ns, run->span.duration_ns},
                              .state = THREAD_RUNNING,
                              .cpu = run->span.lane};
    element_describe_switch(table, filter, &running);
}

/* Each kind of element: its name, its stream, and the function that describes a row of that.
 * A span may be of any shown stream. */
#define ELEMENTS(X)                                                                                \
    X("event", STREAM_EVENTS, describe_event)                                                      \
    X("call", STREAM_CALLS, describe_call)                                                         \
    X("marker", STREAM_MARKERS, describe_marker)                                                   \
    X("counter", STREAM_COUNTERS, element_describe_counter)                                        \
    X("sample", STREAM_SAMPLES, element_describe_sample)                                           \
    X("state", STREAM_THREAD_STATES, describe_state)                                               \
    X("switch", STREAM_THREAD_STATES, element_describe_switch)                                     \
    X("run", STREAM_CORE_RUNS, describe_run)                                                       \
    X("file", STREAM_FILE_IO, element_describe_file)                                               \
    X("request", STREAM_RING_REQUESTS, element_describe_request)                                   \
    X("gpu-work", STREAM_GPU_WORK, element_describe_gpu_work)                                      \
    X("gpu-event", STREAM_GPU_EVENTS, element_describe_gpu_event)                                  \
    X("fence", STREAM_LINKS, element_describe_fence)                                               \
    X("flow", STREAM_LINKS, element_describe_flow)                                                 \
    X("span", 0, NULL)                                                                             \
    X("gpu-job", STREAM_GPU_JOBS, element_describe_gpu_job)
#define KIND(name, stream, describe) {stream, describe},
#define CHOICE(name, stream, describe) "|" name

static const struct {
    StreamKind stream;
    void (*describe)(Table *table, const Filter *filter, const void *row);
} kinds[] = {ELEMENTS(KIND)};

static const Parameter parameters[] = {
    {"kind", PARAMETER_CHOICE, "What it is", "event", &ELEMENTS(CHOICE)[1]},
    {"lane", PARAMETER_INTEGER, "Its thread id, counter id or core"},
    {"start", PARAMETER_DURATION, "Its start"},
    {"id", PARAMETER_INTEGER, "Its event id"},
    {0}};

/* What began before the capture is asked for by the capture's start. */
static bool is_meant(const Filter *filter, const Selection *selection, const Span *row)
{
    int64_t id = filter_number(filter, "id");
    const LinkRow *link = (const LinkRow *)row;
    if (kinds[filter_number(filter, "kind")].describe == element_describe_flow)
        return link->kind == LINK_FLOW && row->start_ns == selection->from_ns &&
               row->duration_ns == id;
    if (selection->kind == STREAM_LINKS)
        return link->id == id;
    if (selection->kind == STREAM_GPU_JOBS && ((const GpuJobRow *)row)->process_id != id)
        return false;
    return selection->id || MAX(row->start_ns, filter->origin_ns) == selection->from_ns;
}

static bool describe(Table *table, const Filter *filter, StreamKind stream)
{
    int64_t lane = filter_number(filter, "lane");
    int64_t start_ns = filter->origin_ns + filter_number(filter, "start");
    if (!stream)
        return element_describe_span(table, filter, lane, start_ns, filter_number(filter, "id"));
    Selection selection = selection_of_lane(stream, &lane, start_ns, start_ns);
    if (schema_of(stream)->nests)
        selection.id = filter_number(filter, "id");
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    const Span *row;
    while ((row = scan_next(scan)) && !is_meant(filter, &selection, row))
        continue;
    /* A step of a critical path may start in the middle of a state. */
    ThreadStateRow state;
    if (!row && kinds[filter_number(filter, "kind")].describe != element_describe_switch &&
        stream == STREAM_THREAD_STATES && lookup_state(filter->capture, lane, start_ns, &state))
        row = &state.span;
    if (row)
        kinds[filter_number(filter, "kind")].describe(table, filter, row);
    return row;
}

/* The frames between presents count as events. */
static Table *run(const Filter *filter, G_GNUC_UNUSED GError **error)
{
    StreamKind stream = kinds[filter_number(filter, "kind")].stream;
    Table *table = element_table_new();
    if (!describe(table, filter, stream) &&
        !(stream == STREAM_EVENTS && describe(table, filter, STREAM_TITLE_FRAMES)))
        table_note(table, "The capture has no %s at this place.", filter_text(filter, "kind"));
    return table;
}

const View element_view = {.name = "element",
                           .summary = "One element of the timeline, and what it links to",
                           .parameters = parameters,
                           .run = run,
                           .unlisted = true};
