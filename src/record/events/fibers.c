#include "record/events/fibers.h"

#include <inttypes.h>

#include "builder/tasks.h"
#include "store/streams/rows_events.h"
#include "store/streams/rows_lanes.h"

/* A new fiber gets a new lane until this many lanes are idle, and then the one that was left last.
 * A crowd of short fibers thus fills a few lanes, whose totals make them quick to read. */
#define IDLE_LIMIT 32

/* With this many suspended inside events, the one that has waited longest loses its lane. */
#define SUSPENDED_LIMIT 16384

/* A lane, and the fiber that has it. */
struct Fiber {
    uint64_t id;
    char name[TITLE_NAME_LIMIT_BYTES + 1];
    bool is_unnamed;
    bool is_shared; /* fibers of several names have had the lane */
    Nesting nesting;
    int64_t switched_ns; /* when it was last entered or left */
    int64_t off_core_ns; /* its running total, when it was left */
    int64_t off_core_offset_ns;
    GQueue *queue; /* that has `link`; NULL while it runs */
    GList link;
};

struct Fibers {
    Misuse *misuse;
    AsyncLanes *async;
    GPtrArray *all;
    GHashTable *by_id;
    GQueue idle; /* these two are in the order of their leaves */
    GQueue suspended;
};

Fibers *fibers_new(Misuse *misuse, AsyncLanes *async)
{
    Fibers *fibers = g_new(Fibers, 1);
    *fibers = (Fibers){.misuse = misuse,
                       .async = async,
                       .all = g_ptr_array_new_with_free_func(g_free),
                       .by_id = id_hash_table_new()};
    return fibers;
}

static int64_t suspended_off_core_ns(const Fiber *fiber, int64_t time_ns)
{
    return fiber->off_core_ns + MAX(0, time_ns - fiber->switched_ns);
}

void fibers_finish(Fibers *fibers, int64_t end_ns)
{
    FOR_EACH_POINTER (Fiber, fiber, fibers->all)
        nesting_finish(&fiber->nesting, end_ns, suspended_off_core_ns(fiber, end_ns));
    g_hash_table_unref(fibers->by_id);
    g_ptr_array_unref(fibers->all);
    g_free(fibers);
}

/* Returns whether the name has changed. */
static bool set_name(Fiber *fiber, const char *name)
{
    bool is_unnamed = !name || !*name;
    bool is_new =
        is_unnamed != fiber->is_unnamed || (!is_unnamed && strcmp(fiber->name, name) != 0);
    if (is_new)
        g_strlcpy(fiber->name, is_unnamed ? "Fiber" : name, sizeof fiber->name);
    fiber->is_unnamed = is_unnamed;
    return is_new;
}

static Fiber *add_lane(Fibers *fibers, const char *name, int64_t time_ns)
{
    const TitleContext *context = fibers->misuse->context;
    Writer *writer = title_context_writer(context);
    Fiber *fiber = g_new0(Fiber, 1);
    fiber->link.data = fiber;
    fiber->switched_ns = time_ns;
    set_name(fiber, name);
    g_ptr_array_add(fibers->all, fiber);
    g_autofree char *numbered = g_strdup_printf("Fiber %u", fibers->all->len);
    nesting_init(&fiber->nesting, writer,
                 writer_add_lane(writer, "fiber", fiber->is_unnamed ? numbered : fiber->name,
                                 context->process->row.id, 0),
                 fibers->async);
    return fiber;
}

static void rename_shared_lane(const Fibers *fibers, Fiber *fiber)
{
    const TitleContext *context = fibers->misuse->context;
    int64_t row_id = lane_row_id(STREAM_LANES, fiber->nesting.lane_id);
    g_autofree char *name = g_strdup_printf("Fibers %" PRId64, row_id);
    fiber->is_shared = true;
    writer_add(title_context_writer(context), STREAM_LANES,
               &(LaneRow){row_id, "fiber", name, context->process->row.id, 0});
}

static void cut_events(Fibers *fibers, Fiber *fiber, int64_t time_ns)
{
    Ending ending = {time_ns, suspended_off_core_ns(fiber, time_ns), true};
    while (nesting_end_bare(&fiber->nesting, ending))
        misuse_note(fibers->misuse, MISUSE_EVENT_NEVER_ENDED, 0, time_ns);
}

static bool has_its_id(const Fibers *fibers, const Fiber *fiber)
{
    return g_hash_table_lookup(fibers->by_id, &fiber->id) == fiber;
}

static Fiber *take_lane(Fibers *fibers, uint64_t id, const char *name, int64_t time_ns)
{
    Fiber *fiber = fibers->idle.length >= IDLE_LIMIT             ? fibers->idle.tail->data
                   : fibers->suspended.length >= SUSPENDED_LIMIT ? fibers->suspended.head->data
                                                                 : add_lane(fibers, name, time_ns);
    cut_events(fibers, fiber, time_ns);
    if (has_its_id(fibers, fiber))
        g_hash_table_remove(fibers->by_id, &fiber->id);
    fiber->id = id;
    g_hash_table_replace(fibers->by_id, &fiber->id, fiber);
    return fiber;
}

Fiber *fibers_enter(Fibers *fibers, uint64_t id, const char *name, int64_t thread_id,
                    int64_t time_ns, int64_t off_core_ns)
{
    Fiber *fiber = g_hash_table_lookup(fibers->by_id, &id);
    if (fiber && !fiber->queue && !fibers->misuse->has_gap)
        misuse_note(fibers->misuse, MISUSE_FIBER_ENTERED_TWICE, id, time_ns);
    bool is_resumed = fiber && fiber->queue;
    if (!is_resumed)
        fiber = take_lane(fibers, id, name, time_ns);
    if (fiber->queue)
        g_queue_unlink(g_steal_pointer(&fiber->queue), &fiber->link);
    if ((name || !is_resumed) && set_name(fiber, name) && !fiber->is_shared)
        rename_shared_lane(fibers, fiber);
    fiber->off_core_offset_ns = suspended_off_core_ns(fiber, time_ns) - off_core_ns;
    fiber->switched_ns = time_ns;
    fiber->nesting.thread_id = thread_id;
    return fiber;
}

void fibers_leave(Fibers *fibers, Fiber *fiber, int64_t time_ns, int64_t off_core_ns)
{
    Writer *writer = title_context_writer(fibers->misuse->context);
    const Nesting *nesting = &fiber->nesting;
    Span span = {nesting->lane_id, fiber->switched_ns, time_ns - fiber->switched_ns};
    writer_add(writer, STREAM_FIBER_RUNS,
               &(FiberRunRow){span, fiber->name, (int64_t)fiber->id, nesting->thread_id});
    span.lane = nesting->thread_id;
    writer_add(writer, STREAM_THREAD_FIBERS,
               &(ThreadFiberRow){span, fiber->name, nesting->lane_id});

    fiber->switched_ns = time_ns;
    fiber->off_core_ns = off_core_ns + fiber->off_core_offset_ns;
    fiber->queue = nesting_is_empty(nesting) ? &fibers->idle : &fibers->suspended;
    g_queue_push_tail_link(fiber->queue, &fiber->link);
}

Nesting *fiber_nesting(Fiber *fiber)
{
    return &fiber->nesting;
}

int64_t fiber_off_core_offset_ns(const Fiber *fiber)
{
    return fiber->off_core_offset_ns;
}

Nesting *fibers_find_scope(Fibers *fibers, uint64_t scope)
{
    FOR_EACH_POINTER (Fiber, fiber, fibers->all) {
        if (event_lane_find(fiber->nesting.events, scope) >= 0)
            return &fiber->nesting;
    }
    return NULL;
}
