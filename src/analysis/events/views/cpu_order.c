/* CPU Order: each thread's events, nested and in order of time. It lists as many levels as fit its
 * limit; "event-id" gives what lies below. */
#include <inttypes.h>

#include "analysis/events/event.h"
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"
#include "analysis/query/pattern.h"
#include "base/error.h"

#define READ_EVENT_LIMIT 1000000
#define ROW_LIMIT 20000
#define LEVEL_LIMIT 256

static const Column columns[] = {
    {"name", "Event", COLUMN_TEXT, COLUMN_SHOWN},
    EVENT_COLUMNS,
    {"has_more", "Has unlisted children", COLUMN_FLAG, COLUMN_LINK},
};

typedef struct Order {
    const Filter *filter;
    Selection selection;
    EventRow within;     /* only this event's descendants are listed; a depth of -1 lists all */
    EventRow opened;     /* this event and its ancestors are listed with their siblings; or id 0 */
    int64_t level_count; /* that are listed */
    bool is_cut;         /* the selection has been ended early */
} Order;

/* The latest event at one depth of one thread. */
typedef struct Holder {
    EventRow event;
    GString *name;
    int row; /* TABLE_ROOT until the event is listed */
} Holder;

/* The event's level in the tree, from 0; negative for an event that is not listed at any level. */
static int64_t level_of(const Order *order, const EventRow *event)
{
    const Span *within = &order->within.span;
    if (order->within.id && (event->span.start_ns < within->start_ns ||
                             span_end_ns(&event->span) > span_end_ns(within)))
        return -1;
    int64_t level = CLAMP(event->depth, -1, INT32_MAX) - order->within.depth - 1;
    return level < LEVEL_LIMIT ? level : -1;
}

/* Finds how much of the range, and how many levels, fit. */
static void measure(Order *order)
{
    int64_t counts[LEVEL_LIMIT] = {0};
    g_autoptr(Scan) scan = scan_new(order->filter->capture, &order->selection);
    order->is_cut = false;
    int64_t read_count = 0;
    for (const EventRow *event; !order->is_cut && (event = scan_next(scan));) {
        int64_t level = level_of(order, event);
        if (level >= 0)
            counts[level]++;
        order->is_cut = ++read_count > READ_EVENT_LIMIT || counts[0] > ROW_LIMIT;
        if (order->is_cut)
            order->selection.to_ns = MAX(order->selection.from_ns, event->span.start_ns - 1);
    }
    int64_t total = counts[0];
    for (order->level_count = 1; order->level_count < LEVEL_LIMIT; order->level_count++) {
        if ((total += counts[order->level_count]) > ROW_LIMIT)
            break;
    }
    if (filter_number(order->filter, "levels"))
        order->level_count = MIN(order->level_count, filter_number(order->filter, "levels"));
}

static bool holds(const EventRow *outer, const EventRow *inner)
{
    return outer->id && inner->id && outer->span.lane == inner->span.lane &&
           outer->depth < inner->depth && outer->span.start_ns <= inner->span.start_ns &&
           span_end_ns(&outer->span) >= span_end_ns(&inner->span);
}

static void clear_holder(void *holder)
{
    if (((Holder *)holder)->name)
        g_string_free(((Holder *)holder)->name, TRUE);
}

/* A thread's holders: itself, and then an event for each level. */
static Holder *holders_of(GHashTable *threads, int64_t thread_id, guint count)
{
    GArray *holders = g_hash_table_lookup(threads, id_key(0, thread_id));
    if (!holders) {
        holders = g_array_new(FALSE, TRUE, sizeof(Holder));
        g_array_set_clear_func(holders, clear_holder);
        g_hash_table_insert(threads, id_key(0, thread_id), holders);
    }
    while (holders->len < count)
        g_array_append_vals(holders, &(Holder){.name = g_string_new(NULL), .row = TABLE_ROOT}, 1);
    return &g_array_index(holders, Holder, 0);
}

/* Lists the event at `last`, after its ancestors that are not listed yet. */
static void list_path(Table *table, const Order *order, Holder *holders, int last)
{
    const Filter *filter = order->filter;
    const EventRow *event = &holders[last].event;
    if (holders->row == TABLE_ROOT && !order->within.id) {
        holders->row = TABLE_ADD(table, cell_text(label_lane(filter, event->span.lane)));
        table_set(table, holders->row, table_find_column(table, "thread_id"),
                  cell_integer(event->span.lane));
    }
    int parent = holders->row, more = table->column_count - 1;
    for (Holder *holder = holders + 1; holder <= holders + last; holder++) {
        if (holder != holders + last && !holds(&holder->event, event))
            continue;
        if (holder->row == TABLE_ROOT) {
            holder->row = TABLE_ADD_CHILD(table, parent, cell_text(holder->name->str),
                                          EVENT_CELLS(filter, &holder->event),
                                          cell_integer(holder->event.children_ns > 0));
            if (parent != TABLE_ROOT)
                table_set(table, parent, more, cell_integer(false));
        }
        parent = holder->row;
    }
}

static void list_events(Table *table, Order *order)
{
    const Filter *filter = order->filter;
    const char *text = filter_text(filter, "match");
    g_autoptr(GHashTable) threads = id_map_new((GDestroyNotify)g_array_unref);
    g_autoptr(Scan) scan = scan_new(filter->capture, &order->selection);
    for (const EventRow *event; !filter_cancelled(filter) && (event = scan_next(scan));) {
        int64_t level = level_of(order, event);
        if (level < 0)
            continue;
        if (table->row_count > 2 * ROW_LIMIT) {
            order->is_cut = true;
            order->selection.to_ns = event->span.start_ns;
            return;
        }
        Holder *holders = holders_of(threads, event->span.lane, level + 2);
        const EventRow *parent = &holders[level].event;
        bool is_opened = holds(parent, event) && holds(parent, &order->opened);
        if (!text && level >= order->level_count && !is_opened)
            continue;
        Holder *holder = &holders[level + 1];
        *holder = (Holder){.event = *event, .name = holder->name, .row = TABLE_ROOT};
        event_name(filter->capture, event, holder->name);
        if (!text || text_holds(holder->name->str, text))
            list_path(table, order, holders, level + 1);
    }
}

static bool find_event(const Filter *filter, const char *option, EventRow *event, GError **error)
{
    int64_t id = filter_number(filter, option);
    return !id || event_find(filter->capture, id, event) ||
           error_set(error, "no event has the id %" PRId64 "; leave out --%s to list them", id,
                     option);
}

static Table *run(const Filter *filter, GError **error)
{
    Order order = {filter, filter_selection(filter, STREAM_EVENTS), .within.depth = -1};
    if (!find_event(filter, "event-id", &order.within, error) ||
        !find_event(filter, "open-to", &order.opened, error))
        return NULL;
    if (order.within.id)
        order.selection = selection_of_span(STREAM_EVENTS, &order.within.span);
    Selection whole = order.selection;
    /* A search lists only its matches, so it covers the whole range. */
    if (!filter_text(filter, "match"))
        measure(&order);
    int64_t opened_ns = order.opened.span.start_ns;
    bool starts_late = opened_ns > order.selection.to_ns && opened_ns <= whole.to_ns;
    if (starts_late) {
        order.selection = whole;
        order.selection.from_ns = opened_ns;
        measure(&order);
    }

    Table *table = TABLE_NEW(columns);
    table->is_tree = true;
    list_events(table, &order);
    table_sort(table, "thread_id", error);
    if (order.is_cut || starts_late)
        table_note(table, "Only the events from %s to %s are listed; choose a shorter range.",
                   label_time(filter, order.selection.from_ns),
                   label_time(filter, order.selection.to_ns));
    else if (table->row_count == 0 && filter_text(filter, "match"))
        table_note(table, "No event's name holds \"%s\".", filter_text(filter, "match"));
    else
        view_explain_absence(filter, STREAM_EVENTS, table);
    return table;
}

static const Parameter parameters[] = {
    {"levels", PARAMETER_INTEGER, "At most this many levels of events"},
    {"event-id", PARAMETER_INTEGER, "Only inside the event with this event_id"},
    {"open-to", PARAMETER_INTEGER, "List this event_id, however deep or late"},
    {0}};

const View cpu_order_view = {.name = "cpu-order",
                             .summary = "CPU Order: each thread's events, nested",
                             .parameters = parameters,
                             .text_row_limit = 100,
                             .run = run};
