#include "record/events/async.h"

#include "builder/tasks.h"
#include "protocol/title_actions.h"

typedef struct AsyncLane {
    EventLane *events;
    GPtrArray *pool; /* to which it returns */
    int64_t free_ns; /* since when */

    /* While it has an open event. */
    GHashTable *table; /* that has it under `key` */
    uint64_t key;
    int64_t abandoned_ns;
    GList link; /* in `expendable`, if its data is set */
} AsyncLane;

struct AsyncLanes {
    Misuse *misuse;
    GPtrArray *all;
    GHashTable *pools; /* the free lanes in order of free_ns, by thread id; 0 for spans */
    GHashTable *spans;
    GHashTable *events;
    GQueue expendable; /* oldest first */
    EndedIds ended_spans;
};

AsyncLanes *async_lanes_new(Misuse *misuse)
{
    AsyncLanes *lanes = g_new0(AsyncLanes, 1);
    lanes->misuse = misuse;
    lanes->all = g_ptr_array_new_with_free_func(g_free);
    lanes->pools = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    lanes->spans = id_hash_table_new();
    lanes->events = id_hash_table_new();
    return lanes;
}

/* How many lanes of the pool were free by then. */
static guint count_free_by(const GPtrArray *pool, int64_t time_ns)
{
    guint low = 0;
    for (guint high = pool->len; low < high;) {
        guint middle = (low + high) / 2;
        if (((const AsyncLane *)pool->pdata[middle])->free_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void end_and_release(AsyncLanes *lanes, AsyncLane *lane, int64_t time_ns, bool truncated)
{
    lane->free_ns = MAX(time_ns, event_lane_open_row(lane->events, 0)->span.start_ns);
    event_lane_end(lane->events, time_ns, 0, truncated);
    g_hash_table_remove(lane->table, &lane->key);
    lane->table = NULL;
    if (g_steal_pointer(&lane->link.data))
        g_queue_unlink(&lanes->expendable, &lane->link);
    g_ptr_array_insert(lane->pool, (int)count_free_by(lane->pool, lane->free_ns), lane);
}

static void cut_oldest(AsyncLanes *lanes, int64_t time_ns)
{
    AsyncLane *oldest = lanes->expendable.head->data;
    misuse_note(lanes->misuse,
                oldest->table == lanes->spans ? MISUSE_SPAN_NEVER_ENDED : MISUSE_EVENT_NEVER_ENDED,
                oldest->key, time_ns);
    end_and_release(lanes, oldest, oldest->abandoned_ns ?: time_ns, true);
}

static AsyncLane *add_lane(AsyncLanes *lanes, GPtrArray *pool, int64_t thread_id)
{
    const TitleContext *context = lanes->misuse->context;
    Writer *writer = title_context_writer(context);
    g_autofree char *name = g_strdup_printf("Async %u", lanes->all->len + 1);
    AsyncLane *lane = g_new0(AsyncLane, 1);
    lane->pool = pool;
    lane->events = event_lane_new(
        writer, writer_add_lane(writer, "async", name, context->process->row.id, thread_id));
    g_ptr_array_add(lanes->all, lane);
    return lane;
}

/* Takes the lane that became free last before `start_ns`, which needs the fewest lanes. */
static AsyncLane *take_lane(AsyncLanes *lanes, GHashTable *table, uint64_t key, int64_t thread_id,
                            int64_t start_ns)
{
    guint open_count = g_hash_table_size(lanes->spans) + g_hash_table_size(lanes->events);
    if (lanes->expendable.length >= ASYNC_OPEN_LIMIT / 2)
        cut_oldest(lanes, start_ns);
    GPtrArray *pool = g_hash_table_lookup(lanes->pools, GSIZE_TO_POINTER(thread_id));
    if (!pool)
        g_hash_table_insert(lanes->pools, GSIZE_TO_POINTER(thread_id), pool = g_ptr_array_new());
    guint count = count_free_by(pool, start_ns);
    AsyncLane *lane =
        count ? g_ptr_array_steal_index(pool, count - 1) : add_lane(lanes, pool, thread_id);
    lane->table = table;
    lane->key = key;
    lane->abandoned_ns = 0;
    g_hash_table_insert(table, &lane->key, lane);
    if (open_count - lanes->expendable.length >= ASYNC_OPEN_LIMIT / 2) {
        lane->link.data = lane;
        g_queue_push_tail_link(&lanes->expendable, &lane->link);
    }
    return lane;
}

static bool follows_itt(uint64_t span)
{
    return span >> TITLE_ITT_SPAN_BITS == TITLE_ITT_SPAN_PREFIX;
}

void async_begin_span(AsyncLanes *lanes, uint64_t span, int64_t time_ns, int64_t site_id,
                      int64_t first_argument)
{
    AsyncLane *earlier = g_hash_table_lookup(lanes->spans, &span);
    if (earlier && follows_itt(span) && !lanes->misuse->has_gap)
        return;
    if (earlier && !lanes->misuse->has_gap)
        misuse_note(lanes->misuse, MISUSE_SPAN_BEGUN_TWICE, span, time_ns);
    if (earlier)
        end_and_release(lanes, earlier, time_ns, true);
    event_lane_begin(take_lane(lanes, lanes->spans, span, 0, time_ns)->events, time_ns, 0, site_id,
                     first_argument, NULL);
}

void async_end_span(AsyncLanes *lanes, uint64_t span, int64_t time_ns)
{
    AsyncLane *lane = g_hash_table_lookup(lanes->spans, &span);
    if (!lane && follows_itt(span))
        return;
    if (lane) {
        end_and_release(lanes, lane, time_ns, false);
        ended_ids_add(&lanes->ended_spans, span);
    } else if (ended_ids_have(&lanes->ended_spans, span) && !lanes->misuse->has_gap) {
        misuse_note(lanes->misuse, MISUSE_SPAN_ENDED_TWICE, span, time_ns);
    } else if (misuse_has_seen_all(lanes->misuse)) {
        misuse_note(lanes->misuse, MISUSE_SPAN_NEVER_BEGUN, span, time_ns);
    }
}

EventLane *async_lane_for_event(AsyncLanes *lanes, uint64_t key, int64_t thread_id,
                                int64_t start_ns, int64_t abandoned_ns)
{
    async_end_event(lanes, key, start_ns, true); /* only damaged memory repeats a key */
    AsyncLane *lane = take_lane(lanes, lanes->events, key, thread_id, start_ns);
    lane->abandoned_ns = abandoned_ns;
    return lane->events;
}

EventLane *async_find_event(AsyncLanes *lanes, uint64_t key)
{
    const AsyncLane *lane = g_hash_table_lookup(lanes->events, &key);
    return lane ? lane->events : NULL;
}

bool async_end_event(AsyncLanes *lanes, uint64_t key, int64_t time_ns, bool truncated)
{
    AsyncLane *lane = g_hash_table_lookup(lanes->events, &key);
    if (lane)
        end_and_release(lanes, lane, time_ns, truncated);
    return lane;
}

void async_lanes_finish(AsyncLanes *lanes, int64_t end_ns, bool has_title_ended)
{
    FOR_EACH_POINTER (AsyncLane, lane, lanes->all) {
        if (lane->table == lanes->spans && has_title_ended && !lanes->misuse->has_gap)
            misuse_note(lanes->misuse, MISUSE_SPAN_NEVER_ENDED, lane->key, end_ns);
        event_lane_finish(lane->events, lane->abandoned_ns ?: end_ns, 0);
    }
    g_hash_table_unref(lanes->events);
    g_hash_table_unref(lanes->spans);
    g_hash_table_unref(lanes->pools);
    g_ptr_array_unref(lanes->all);
    g_free(lanes);
}
