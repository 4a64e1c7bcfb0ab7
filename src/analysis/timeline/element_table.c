#include "analysis/timeline/element_table.h"

#include "analysis/calls/function_choice.h"
#include "analysis/events/event.h"
#include "analysis/query/label.h"
#include "analysis/scheduling/wait.h"
#include "analysis/timeline/element_work.h"
#include "analysis/timeline/track.h"

static const Column columns[] = {
    {"role", "Role", COLUMN_TEXT, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"lane", "Lane", COLUMN_ID, COLUMN_LINK},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"id", "Id", COLUMN_ID, COLUMN_LINK},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"tid", "tid", COLUMN_ID, COLUMN_EXTRA},
    {"process", "Process", COLUMN_TEXT, COLUMN_EXTRA},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
    {"visible", "Visible", COLUMN_FLAG, COLUMN_LINK},
    {"priority", "Priority", COLUMN_ID, COLUMN_EXTRA},
    {"affinity", "Affinity", COLUMN_TEXT, COLUMN_EXTRA},
    {"color", "Colour", COLUMN_ID, COLUMN_LINK},
    {"execution", "Execution", COLUMN_DURATION, COLUMN_SHOWN},
    {"stall", "Stall", COLUMN_DURATION, COLUMN_SHOWN},
    {"self", "Self", COLUMN_DURATION, COLUMN_EXTRA},
    {"truncated", "Unfinished", COLUMN_FLAG, COLUMN_EXTRA},
    {"value", "Value", COLUMN_REAL, COLUMN_EXTRA},
    {"cpu", "Core", COLUMN_ID, COLUMN_EXTRA},
    {"stack_id", "Stack id", COLUMN_ID, COLUMN_LINK},
    {"function", "Function", COLUMN_TEXT, COLUMN_EXTRA},
    {"reason", "Reason", COLUMN_TEXT, COLUMN_EXTRA},
    {"system_call", "System call", COLUMN_TEXT, COLUMN_EXTRA},
    {"woken_by", "Woken by", COLUMN_TEXT, COLUMN_EXTRA},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
    {"waker_thread_id", "Readying thread id", COLUMN_ID, COLUMN_LINK},
    {"signalled_by", "Signalled by", COLUMN_TEXT, COLUMN_EXTRA},
    {"stream", "Stream", COLUMN_TEXT, COLUMN_LINK},
    {"from", "From the lane", COLUMN_ID, COLUMN_LINK},
    {"to", "To the lane", COLUMN_ID, COLUMN_LINK},
    {"text", "Text", COLUMN_TEXT, COLUMN_EXTRA}, /* an argument's value, or a log's level */
};

Table *element_table_new(void)
{
    return TABLE_NEW(columns);
}

void element_set(Table *table, const char *key, Cell cell)
{
    table_set(table, table->row_count - 1, table_find_column(table, key), cell);
}

static void add_row(Table *table, const Filter *filter, const char *role, const char *kind,
                    const char *name, const Span *span)
{
    TABLE_ADD(table, cell_text(role), cell_text(kind), cell_text(name), cell_integer(span->lane),
              cell_time(filter, span->start_ns), cell_integer(span->duration_ns), cell_integer(0));
}

static void set_process(Table *table, const Filter *filter, int64_t process_id)
{
    element_set(table, "process", cell_text(label_process(filter, process_id)));
    element_set(table, "process_id", cell_id(capture_process(filter->capture, process_id)->id));
    element_set(table, "visible", cell_integer(filter_has_process(filter, process_id)));
}

void element_add_other(Table *table, const Filter *filter, const char *role, const char *kind,
                       const char *name, const Span *span, int64_t process_id)
{
    add_row(table, filter, role, kind, name, span);
    set_process(table, filter, process_id);
}

static void add_thread_row(Table *table, const Filter *filter, const char *role, const char *kind,
                           const char *name, const Span *span)
{
    const ThreadRow *thread = capture_thread(filter->capture, span->lane);
    add_row(table, filter, role, kind, name, span);
    element_set(table, "thread", cell_text(label_lane(filter, span->lane)));
    element_set(table, "tid", cell_id(thread->tid));
    element_set(table, "priority", cell_integer(thread->priority));
    element_set(table, "affinity", cell_if(*thread->affinity, cell_text(thread->affinity)));
    set_process(table, filter, capture_lane(filter->capture, span->lane).process_id);
}

void element_add_plain(Table *table, const Filter *filter, const char *kind, const char *name,
                       const Span *span, int64_t color)
{
    add_thread_row(table, filter, "element", kind, name, span);
    element_set(table, "color", cell_integer(color));
}

void element_set_stack(Table *table, int64_t stack_id)
{
    element_set(table, "stack_id", cell_id(stack_id));
}

static void set_nested(Table *table, const Filter *filter, const EventRow *event, int64_t color)
{
    bool scheduled = lane_has_stalls(filter->capture, event->span.lane);
    element_set(table, "id", cell_integer(event->id));
    element_set(table, "color", cell_integer(color));
    element_set(table, "execution", cell_if(scheduled, cell_integer(event_execution_ns(event))));
    element_set(table, "stall", cell_if(scheduled, cell_integer(event_stall_ns(event))));
    element_set(table, "self", cell_integer(event_self_ns(event)));
    element_set(table, "truncated", cell_integer(event->truncated != 0));
}

void element_add_event(Table *table, const Filter *filter, const char *role, const EventRow *event)
{
    g_autoptr(GString) name = g_string_new(NULL);
    add_thread_row(table, filter, role, "event", event_name(filter->capture, event, name),
                   &event->span);
    set_nested(table, filter, event, site_color(capture_site(filter->capture, event->site_id)));
}

void element_add_call(Table *table, const Filter *filter, const char *role, const EventRow *call)
{
    add_thread_row(table, filter, role, "call", label_function(filter, call->site_id), &call->span);
    set_nested(table, filter, call, function_color(filter, call->site_id));
    element_set(table, "function_id", cell_id(call->site_id));
}

void element_describe_marker(Table *table, const Filter *filter, const void *row)
{
    const MarkerRow *marker = row;
    const SiteRow *site = capture_site(filter->capture, marker->site_id);
    g_autoptr(GString) name = g_string_new(NULL);
    add_thread_row(table, filter, "element", "marker", marker_name(filter->capture, marker, name),
                   &marker->span);
    element_set(table, "color", cell_integer(site_color(site)));
    element_set(table, "text", cell_text(marker_level_name(filter, marker)));
    element_add_parents(table, filter, row, INT64_MAX);
}

void element_describe_counter(Table *table, const Filter *filter, const void *row)
{
    const CounterRow *counter = row;
    const CounterNameRow *name = capture_counter_name(filter->capture, counter->span.lane);
    add_row(table, filter, "element", "counter", name->name, &counter->span);
    if (name->process_id)
        set_process(table, filter, name->process_id);
    element_set(table, "value", cell_real(counter->value));
}

void element_describe_sample(Table *table, const Filter *filter, const void *row)
{
    const SampleRow *sample = row;
    add_thread_row(table, filter, "element", "sample", "Sample", &sample->span);
    element_set(table, "cpu", cell_if(sample->cpu >= 0, cell_integer(sample->cpu)));
    element_set_stack(table, sample->stack_id);
    element_add_parents(table, filter, row, INT64_MAX);
}

void element_add_state(Table *table, const Filter *filter, const char *role,
                       const ThreadStateRow *state)
{
    add_thread_row(table, filter, role, "state", label_thread_state(state->state), &state->span);
    element_set(table, "truncated", cell_integer(state->truncated != 0));
    element_set(table, "cpu", cell_if(state->cpu >= 0, cell_integer(state->cpu)));
    element_set_stack(table, state->stack_id);
    if (state->state != THREAD_WAITING)
        return;
    element_set(table, "function",
                cell_text(wait_function(filter, state->stack_id, &(int64_t){0})));
    element_set(table, "reason", cell_text(wait_reason_name(state)));
    element_set(table, "system_call", cell_text(wait_system_call(filter, state)));
    element_set(table, "woken_by", cell_text(wait_waker(filter, state)));
    element_set(table, "waker_thread_id",
                cell_if(state->waker_kind == WAKER_THREAD, cell_id(state->waker_thread_id)));
}

static void add_enclosing(Table *table, const Filter *filter, StreamKind kind, const Span *span,
                          int64_t depth_limit)
{
    Selection selection = selection_of_lane(kind, &span->lane, span->start_ns, span->start_ns);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    int64_t depth = -1;
    for (const EventRow *event; (event = scan_next(scan));) {
        if (event->depth > depth && event->depth < depth_limit &&
            span_end_ns(&event->span) >= span_end_ns(span)) {
            (kind == STREAM_CALLS ? element_add_call : element_add_event)(table, filter, "parent",
                                                                          event);
            depth = event->depth;
        }
    }
}

void element_add_parents(Table *table, const Filter *filter, const Span *span, int64_t depth_limit)
{
    add_enclosing(table, filter, STREAM_EVENTS, span, depth_limit);
    Span in_fiber = *span;
    if (depth_limit == INT64_MAX && (in_fiber.lane = element_add_fiber(table, filter, span)))
        add_enclosing(table, filter, STREAM_EVENTS, &in_fiber, depth_limit);
}

void element_add_callers(Table *table, const Filter *filter, const EventRow *call)
{
    add_enclosing(table, filter, STREAM_CALLS, &call->span, call->depth);
}
