/* Matches a trace's begins with their ends. */
#include "convert/import_private.h"

#define OPEN_ASYNC_LIMIT 1000000

/* The begins of a thread, or of an async id, that have not ended. */
typedef struct Open {
    GArray *begins; /* of Item, outermost first */
    int64_t past_limit;
    EventLane *lane; /* if they go straight to the capture */
} Open;

typedef struct Pairing {
    Import *import;
    Open *threads;     /* by id */
    GHashTable *async; /* arrays of begins, by their pair key */
    int64_t async_count;
} Pairing;

static void add_span(Import *import, const Item *begin, const Item *end, uint32_t group)
{
    Item span = *begin;
    span.kind = end ? ITEM_SPAN : ITEM_UNFINISHED_SPAN;
    span.duration_ns = (end ? end->time_ns : import->last_ns) - begin->time_ns;
    span.group = group;
    span.end_details = end ? end->details : 0;
    sorter_add(import->items, &span);
}

static const Item *begin_at(const GArray *begins, guint place)
{
    return &g_array_index(begins, Item, place);
}

/* `end` is NULL if the trace ended first. */
static void end_open(Import *import, Open *open, guint place, const Item *end)
{
    if (open->lane && end && end->details)
        import_write_arguments(import, open->lane, end->details);
    if (open->lane)
        event_lane_end(open->lane, (end ? end->time_ns : import->last_ns) + import->shift_ns, 0,
                       !end);
    else
        add_span(import, begin_at(open->begins, place), end, place + 1);
    g_array_remove_index(open->begins, place);
}

/* The innermost begin that has the end's name, or else the innermost of all. */
static guint find_begin(Import *import, const GArray *begins, const Item *end)
{
    guint count = begins->len;
    while (count > 0 && end->group && begin_at(begins, count - 1)->group != end->group)
        count--;
    if (count == 0) {
        import->misnamed_count += begin_at(begins, begins->len - 1)->group != 0;
        return begins->len - 1;
    }
    /* In an unsorted file, an end can follow the begin of the next event at the same instant. */
    import->crossed_count += count < begins->len && begin_at(begins, count)->time_ns < end->time_ns;
    return count - 1;
}

static void pair_on_thread(Import *import, Open *open, const Item *edge)
{
    GArray *begins = open->begins;
    if (edge->kind == ITEM_BEGIN && begins->len < EVENT_DEPTH_LIMIT) {
        g_array_append_vals(begins, edge, 1);
        if (open->lane)
            event_lane_begin(open->lane, edge->time_ns + import->shift_ns, 0, edge->site_id,
                             edge->number, NULL);
        if (open->lane && edge->details)
            import_write_arguments(import, open->lane, edge->details);
    } else if (edge->kind == ITEM_BEGIN) {
        open->past_limit++;
        import_skip(import, "events nested over 4,096 deep");
    } else if (open->past_limit > 0) {
        open->past_limit--;
    } else if (begins->len > 0) {
        end_open(import, open, find_begin(import, begins, edge), edge);
    } else {
        import_skip(import, "ends without a begin");
    }
}

/* Returns one more than the place of the latest begin that has the end's name, or 0. Processes that
 * count their ids alike mean different events by them, so one of the end's own process is first. */
static guint find_async_begin(const GArray *begins, const Item *end)
{
    guint elsewhere = 0;
    for (guint count = begins->len; count > 0; count--) {
        const Item *begin = begin_at(begins, count - 1);
        if (end->group && begin->group != end->group)
            continue;
        if (begin->lane == end->lane)
            return count;
        elsewhere = MAX(elsewhere, count);
    }
    return elsewhere;
}

static void pair_async(Pairing *pairing, const Item *edge)
{
    void *key = GSIZE_TO_POINTER(edge->pair_key);
    GArray *begins = g_hash_table_lookup(pairing->async, key);
    if (edge->kind == ITEM_BEGIN) {
        if (pairing->async_count == OPEN_ASYNC_LIMIT ||
            (begins && begins->len == EVENT_DEPTH_LIMIT)) {
            import_skip(pairing->import, "async events while too many were open");
            return;
        }
        if (!begins)
            g_hash_table_insert(pairing->async, key,
                                begins = g_array_new(FALSE, FALSE, sizeof *edge));
        g_array_append_vals(begins, edge, 1);
        pairing->async_count++;
        return;
    }
    guint count = begins ? find_async_begin(begins, edge) : 0;
    if (count == 0) {
        import_skip(pairing->import, "ends without a begin");
        return;
    }
    add_span(pairing->import, begin_at(begins, count - 1), edge, edge->pair_key);
    pairing->async_count--;
    if (g_array_remove_index(begins, count - 1)->len == 0)
        g_hash_table_remove(pairing->async, key);
}

static void pair(const Item *edge, void *context)
{
    Pairing *pairing = context;
    Import *import = pairing->import;
    const ImportedThread *thread = import_thread(import, edge->lane);
    if (thread->is_async) {
        pair_async(pairing, edge);
        return;
    }
    Open *open = &pairing->threads[edge->lane];
    if (!open->begins) {
        open->begins = g_array_new(FALSE, FALSE, sizeof(Item));
        open->lane = thread->needs_nesting ? NULL : event_lane_new(import->writer, edge->lane);
    }
    pair_on_thread(import, open, edge);
}

static void finish_async(void *key, void *value, void *import)
{
    const GArray *begins = value;
    for (guint i = 0; i < begins->len; i++)
        add_span(import, begin_at(begins, i), NULL, GPOINTER_TO_SIZE(key));
}

static void finish_thread(Import *import, Open *open)
{
    while (open->begins->len > 0)
        end_open(import, open, open->begins->len - 1, NULL);
    if (open->lane)
        event_lane_finish(open->lane, 0, 0);
    g_array_unref(open->begins);
}

bool import_pair(Import *import, GError **error)
{
    g_autofree Open *threads = g_new0(Open, import->threads->len + 1);
    g_autoptr(GHashTable) async =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    bool drained = sorter_drain(import->edges, pair, &(Pairing){import, threads, async, 0}, error);
    g_hash_table_foreach(async, finish_async, import);
    for (guint id = 1; id <= import->threads->len; id++) {
        if (threads[id].begins)
            finish_thread(import, &threads[id]);
    }
    return drained;
}
