#include "record/events/unknown_stacks.h"

#include "record/events/async.h"

/* Places that differ by no more than this are on one stack. */
#define REACH 6

typedef struct Begin {
    uint64_t scope;
    int64_t thread_id;
    uint64_t serial;
    uint32_t place;
    GList in_all;
    GList in_place;
} Begin;

struct UnknownStacks {
    GQueue all;         /* oldest first, as is each of the next */
    GHashTable *places; /* a queue for each place that has an open event */
    uint64_t last_serial;
    bool has_seen_switch; /* an end has meant another event than its thread's latest */
};

UnknownStacks *unknown_stacks_new(void)
{
    UnknownStacks *stacks = g_new0(UnknownStacks, 1);
    stacks->places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return stacks;
}

static uint64_t forget(UnknownStacks *stacks, Begin *begin)
{
    if (!begin)
        return 0;
    GQueue *neighbours = g_hash_table_lookup(stacks->places, GUINT_TO_POINTER(begin->place));
    g_queue_unlink(neighbours, &begin->in_place);
    if (neighbours->length == 0)
        g_hash_table_remove(stacks->places, GUINT_TO_POINTER(begin->place));
    g_queue_unlink(&stacks->all, &begin->in_all);
    uint64_t scope = begin->scope;
    g_free(begin);
    return scope;
}

void unknown_stacks_free(UnknownStacks *stacks)
{
    while (stacks->all.head)
        forget(stacks, stacks->all.head->data);
    g_hash_table_unref(stacks->places);
    g_free(stacks);
}

void unknown_stacks_begin(UnknownStacks *stacks, uint32_t place, uint64_t scope, int64_t thread_id)
{
    if (stacks->all.length == ASYNC_OPEN_LIMIT)
        forget(stacks, stacks->all.head->data);
    GQueue *neighbours = g_hash_table_lookup(stacks->places, GUINT_TO_POINTER(place));
    if (!neighbours)
        g_hash_table_insert(stacks->places, GUINT_TO_POINTER(place),
                            neighbours = g_new0(GQueue, 1));
    Begin *begin = g_new(Begin, 1);
    *begin =
        (Begin){scope, thread_id, ++stacks->last_serial, place, {.data = begin}, {.data = begin}};
    g_queue_push_tail_link(&stacks->all, &begin->in_all);
    g_queue_push_tail_link(neighbours, &begin->in_place);
}

static Begin *latest_of(const UnknownStacks *stacks, int64_t thread_id)
{
    const GList *link = stacks->all.tail;
    while (link && ((const Begin *)link->data)->thread_id != thread_id)
        link = link->prev;
    return link ? link->data : NULL;
}

uint64_t unknown_stacks_end(UnknownStacks *stacks, uint32_t place, int64_t thread_id)
{
    Begin *nearby = NULL;
    for (int distance = -REACH; distance <= REACH; distance++) {
        GQueue *begins = g_hash_table_lookup(stacks->places, GUINT_TO_POINTER(place + distance));
        Begin *begin = begins ? begins->tail->data : NULL;
        if (begin && (!nearby || begin->serial > nearby->serial))
            nearby = begin;
    }
    /* Some threads run on one stack of their own making, and may end an event far from its begin.
     */
    if (!stacks->has_seen_switch) {
        Begin *latest = latest_of(stacks, thread_id);
        stacks->has_seen_switch = nearby && nearby != latest;
        nearby = nearby ?: latest;
    }
    return forget(stacks, nearby);
}

uint64_t unknown_stacks_end_latest(UnknownStacks *stacks, int64_t thread_id)
{
    return forget(stacks, latest_of(stacks, thread_id));
}

uint64_t unknown_stacks_end_unswitched(UnknownStacks *stacks, int64_t thread_id)
{
    return stacks->has_seen_switch ? 0 : unknown_stacks_end_latest(stacks, thread_id);
}
