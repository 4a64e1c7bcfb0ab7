#include "analysis/explain/breakdown.h"

#include "analysis/events/event.h"
#include "analysis/events/event_groups.h"
#include "analysis/query/label.h"
#include "analysis/scheduling/wait.h"
#include "analysis/stacks/sources.h"
#include "base/duration.h"

/* An event with this much of its group's time gives the group its name. */
#define NAMED_SHARE 0.99

/* The event inside with the most self time, which is returned. */
static EventRow find_busiest_event(const Filter *filter, const EventRow *event,
                                   Breakdown *breakdown)
{
    EventRow busiest = *event;
    breakdown->busiest_event_ns = event_self_ns(event);
    g_autoptr(GArray) groups =
        event_groups_new(filter, STREAM_EVENTS, event, EVENT_GROUPS_BY_THREAD);
    for (guint i = 0; i < groups->len; i++) {
        const EventGroup *group = &g_array_index(groups, EventGroup, i);
        if (!group->format || group->self_ns <= breakdown->busiest_event_ns)
            continue;
        breakdown->busiest_event_ns = group->self_ns;
        bool is_mostly_one = event_self_ns(&group->longest) >= group->self_ns * NAMED_SHARE;
        breakdown->busiest_event =
            is_mostly_one ? event_full_name(filter, STREAM_EVENTS, &group->longest) : group->format;
        busiest = group->longest;
    }
    return busiest;
}

static void find_longest_wait(const Filter *filter, const Span *span, Breakdown *breakdown)
{
    Selection selection = selection_of_span(STREAM_THREAD_STATES, span);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const ThreadStateRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        int64_t start_ns = MAX(row->span.start_ns, span->start_ns);
        int64_t inside_ns = MIN(span_end_ns(&row->span), span_end_ns(span)) - start_ns;
        if (row->state != THREAD_RUNNING && inside_ns > breakdown->longest_wait.span.duration_ns) {
            breakdown->longest_wait = *row;
            breakdown->longest_wait.span = (Span){span->lane, start_ns, inside_ns};
        }
    }
}

static void find_hottest_function(const Filter *filter, const Span *span, Breakdown *breakdown)
{
    g_autoptr(GArray) counts = sampled_stacks(filter, span);
    g_autoptr(GHashTable) sums = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t named_count = 0;
    for (guint i = 0; i < counts->len; i++) {
        const WeightedStack *count = &g_array_index(counts, WeightedStack, i);
        breakdown->sample_count += count->weights[COUNT_WEIGHT];
        int64_t function_id;
        const char *function = wait_function(filter, count->stack_id, &function_id);
        if (!function)
            continue;
        named_count += count->weights[COUNT_WEIGHT];
        int64_t sum =
            GPOINTER_TO_SIZE(g_hash_table_lookup(sums, function)) + count->weights[COUNT_WEIGHT];
        g_hash_table_insert(sums, (void *)function, GSIZE_TO_POINTER(sum));
        if (sum > breakdown->hottest_sample_count) {
            breakdown->hottest_sample_count = sum;
            breakdown->hottest_function = function;
            breakdown->hottest_function_id = function_id;
        }
    }
    if (2 * named_count < breakdown->sample_count) {
        breakdown->hottest_function = NULL;
        breakdown->hottest_function_id = 0;
    }
}

Breakdown breakdown_of(const Filter *filter, const EventRow *event)
{
    Breakdown breakdown = {0};
    EventRow busiest = find_busiest_event(filter, event, &breakdown);
    breakdown.stalled = event_stall_ns(&busiest) > event_execution_ns(&busiest);
    /* The longest of many short events is too little to go by. */
    bool stands_for_all = event_self_ns(&busiest) * 2 >= breakdown.busiest_event_ns;
    const Span *span = stands_for_all ? &busiest.span : &event->span;
    if (!stands_for_all)
        breakdown.stalled = event_stall_ns(event) > event_execution_ns(event);
    find_longest_wait(filter, span, &breakdown);
    find_hottest_function(filter, span, &breakdown);
    breakdown.stalled &= breakdown.longest_wait.span.duration_ns > 0;
    return breakdown;
}

static const char *describe_cause(const Filter *filter, const Breakdown *breakdown)
{
    if (!breakdown->stalled)
        return breakdown->hottest_function
                   ? label_printf(filter, "running %s", breakdown->hottest_function)
                   : NULL;
    if (breakdown->longest_wait.state == THREAD_READY)
        return "waiting for a core";
    int64_t function_id;
    const char *function = wait_function(filter, breakdown->longest_wait.stack_id, &function_id);
    return function ? label_printf(filter, "waiting in %s", function) : "waiting";
}

const char *breakdown_describe(const Filter *filter, const EventRow *event)
{
    Breakdown breakdown = breakdown_of(filter, event);
    const char *cause = describe_cause(filter, &breakdown);
    if (!breakdown.busiest_event)
        return cause;
    return label_printf(filter, "%s in %s%s%s", duration_format(breakdown.busiest_event_ns).text,
                        breakdown.busiest_event, cause ? ", " : "", cause ? cause : "");
}
