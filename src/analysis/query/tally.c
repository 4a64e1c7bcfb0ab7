#include "analysis/query/tally.h"

#include <inttypes.h>

#include "analysis/events/event.h"

#define SMALL_CAPTURE_EVENT_COUNT 1000000
#define USUAL_ROW_COUNT 1000
#define ROW_COUNT_LIMIT 100000

typedef struct Relay {
    const Filter *filter;
    EventTotalVisitor *visit_total;
    TallyVisitor *visit_rows;
    void *context;
} Relay;

static bool relay_total(const EventTotal *total, void *context)
{
    const Relay *relay = context;
    return !filter_cancelled(relay->filter) && relay->visit_total(total, relay->context);
}

void tally_events(const Filter *filter, const Selection *selection, EventTotalVisitor *visit,
                  void *context)
{
    Relay relay = {.filter = filter, .visit_total = visit, .context = context};
    if (capture_row_count(filter->capture, selection->kind) > SMALL_CAPTURE_EVENT_COUNT)
        scan_event_totals(filter->capture, selection, relay_total, &relay);
    else
        tally_events_singly(filter, selection, visit, context);
}

void tally_events_singly(const Filter *filter, const Selection *selection, EventTotalVisitor *visit,
                         void *context)
{
    Relay relay = {.filter = filter, .visit_total = visit, .context = context};
    g_autoptr(Scan) scan = scan_new(filter->capture, selection);
    for (const EventRow *event; (event = scan_next(scan));) {
        EventTotal total = {.span = event->span,
                            .count = 1,
                            .duration_ns = event->span.duration_ns,
                            .children_ns = event->span.duration_ns - event_self_ns(event),
                            .stall_ns = event_stall_ns(event),
                            .shortest_ns = event->span.duration_ns,
                            .longest = *event};
        if (!relay_total(&total, &relay))
            return;
    }
}

static bool relay_summary(const Summary *summary, const void *longest, void *context)
{
    const Relay *relay = context;
    int64_t busy_ns =
        summary->count == 1 ? filter_overlap_ns(relay->filter, &summary->span) : summary->busy_ns;
    relay->visit_rows(longest, summary->count, busy_ns, relay->context);
    return !filter_cancelled(relay->filter);
}

static bool relay_total_as_rows(const EventTotal *total, void *context)
{
    Summary summary = {.span = total->span, .count = total->count, .busy_ns = total->duration_ns};
    return relay_summary(&summary, &total->longest, context);
}

void tally_rows(const Filter *filter, StreamKind kind, TallyVisitor *visit, void *context)
{
    Capture *capture = filter->capture;
    Selection selection = filter_selection(filter, kind);
    Relay relay = {.filter = filter, .visit_rows = visit, .context = context};
    /* Summaries reach past the ends of a range, so they are exact only for the whole. */
    if (filter->from_ns <= capture_start_ns(capture) && filter->to_ns >= capture_end_ns(capture)) {
        scan_summaries(capture, &selection, filter->to_ns - filter->from_ns + 1, relay_summary,
                       &relay);
    } else if (kind == STREAM_EVENTS) {
        scan_event_totals(capture, &selection, relay_total_as_rows, &relay);
    } else {
        g_autoptr(Scan) scan = scan_new(capture, &selection);
        for (const Span *row; !filter_cancelled(filter) && (row = scan_next(scan));)
            visit(row, 1, filter_overlap_ns(filter, row), context);
    }
}

static bool is_rearranged(const Filter *filter)
{
    const char *sort = filter_text(filter, "sort");
    return (sort && !g_str_equal(sort, "-duration")) || filter_text(filter, "match");
}

Longest longest_start(const Filter *filter, size_t row_size_bytes)
{
    int64_t limit = filter_number(filter, "limit");
    if (limit == 0)
        limit = filter_text(filter, "limit") ? ROW_COUNT_LIMIT : USUAL_ROW_COUNT;
    int64_t wanted = filter_number(filter, "offset") + limit;
    return (Longest){
        .rows = g_array_new(FALSE, FALSE, row_size_bytes),
        .wanted = CLAMP(wanted, is_rearranged(filter) ? ROW_COUNT_LIMIT : 1, ROW_COUNT_LIMIT),
        .threshold_ns = -1};
}

static int compare_spans(const void *left, const void *right)
{
    const Span *a = left, *b = right;
    return COMPARE(b->duration_ns, a->duration_ns) ?: COMPARE(a->start_ns, b->start_ns);
}

static Span *last_row(const Longest *longest)
{
    size_t size_bytes = g_array_get_element_size(longest->rows);
    return (Span *)(longest->rows->data + (longest->rows->len - 1) * size_bytes);
}

void longest_finish(Longest *longest)
{
    g_array_sort(longest->rows, compare_spans);
    if (longest->rows->len >= longest->wanted) {
        g_array_set_size(longest->rows, longest->wanted);
        longest->threshold_ns = last_row(longest)->duration_ns;
    }
}

void *longest_offer(Longest *longest, const void *row)
{
    longest->offered++;
    if (longest->rows->len >= 2 * longest->wanted)
        longest_finish(longest);
    if (((const Span *)row)->duration_ns <= longest->threshold_ns)
        return NULL;
    g_array_append_vals(longest->rows, row, 1);
    return last_row(longest);
}

void longest_explain(const Longest *longest, const Filter *filter, Table *table, const char *things)
{
    if (longest->offered <= table->row_count)
        return;
    if (is_rearranged(filter) || filter_number(filter, "limit") == 0 ||
        longest->wanted == ROW_COUNT_LIMIT)
        table_note(table, "Only the longest %d of %" PRId64 " %s are listed.", table->row_count,
                   longest->offered, things);
    else
        table->total_row_count = MIN(longest->offered, ROW_COUNT_LIMIT);
}
