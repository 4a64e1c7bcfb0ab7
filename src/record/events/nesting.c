#include "record/events/nesting.h"

#include "protocol/title_actions.h"
#include "record/events/brackets.h"

/* Each move costs a pass over the rows since the event began. With more open events than this
 * inside one that moves, they are likely to be suspended too, and move in the same pass; but for
 * the innermost few, which are likely to be running. */
#define CROWD_COUNT 32
#define RUNNING_COUNT 16

/* Bare events that lie inside the lane's first `depth` open events. */
typedef struct Absent {
    int depth;
    int64_t count;
    uint64_t key; /* of one that is on an async lane; 0 if they were dropped */
} Absent;

void nesting_init(Nesting *nesting, Writer *writer, int64_t lane_id, AsyncLanes *async)
{
    *nesting = (Nesting){.events = event_lane_new(writer, lane_id),
                         .lane_id = lane_id,
                         .async = async,
                         .absent = g_array_new(false, false, sizeof(Absent))};
}

void nesting_finish(Nesting *nesting, int64_t time_ns, int64_t off_core_ns)
{
    FOR_EACH (const Absent, absent, nesting->absent)
        async_end_event(nesting->async, absent->key, time_ns, true);
    event_lane_finish(nesting->events, time_ns, off_core_ns);
    g_clear_pointer(&nesting->absent, g_array_unref);
}

static Absent *absent_at(const Nesting *nesting, guint index)
{
    return &g_array_index(nesting->absent, Absent, index);
}

static void add_absent(Nesting *nesting, Absent absent)
{
    guint place = nesting->absent->len;
    while (place > 0 && absent_at(nesting, place - 1)->depth > absent.depth)
        place--;
    Absent *outer = place > 0 ? absent_at(nesting, place - 1) : NULL;
    bool joins_outer = outer && !outer->key && !absent.key && outer->depth == absent.depth;
    if (!joins_outer && nesting->absent->len < ASYNC_OPEN_LIMIT)
        g_array_insert_val(nesting->absent, place, absent);
    else if (outer)
        outer->count += absent.count; /* so that no surplus end reaches an outer event */
}

/* The lane has lost `count` open events from `depth` on. */
static void close_up(Nesting *nesting, int depth, int count)
{
    for (guint i = nesting->absent->len; i-- > 0 && absent_at(nesting, i)->depth > depth;)
        absent_at(nesting, i)->depth = MAX(depth, absent_at(nesting, i)->depth - count);
}

void nesting_add_dropped(Nesting *nesting, int64_t count)
{
    if (count > 0)
        add_absent(nesting, (Absent){event_lane_depth(nesting->events), count, 0});
}

/* None of them is a bracket. */
static void move_run(Nesting *nesting, int depth, int count, int64_t abandoned_ns)
{
    g_autofree EventLane **targets = g_new(EventLane *, count);
    for (int index = 0; index < count; index++) {
        const EventRow *event = event_lane_open_row(nesting->events, depth + index);
        uint64_t tag = event_lane_tag_at(nesting->events, depth + index);
        uint64_t key =
            tag == TAG_BARE ? (uint64_t)event->id : tag; /* no scope is as low as an id */
        targets[index] = async_lane_for_event(nesting->async, key, nesting->thread_id,
                                              event->span.start_ns, abandoned_ns);
        if (tag == TAG_BARE)
            add_absent(nesting, (Absent){depth + index, 1, key});
    }
    event_lane_move(nesting->events, depth, count, targets);
    close_up(nesting, depth, count);
}

/* Moves the events from `depth` on whose tags are at least `least_tag`, except for brackets and
 * for the innermost `kept_count`. */
static void move_from(Nesting *nesting, int depth, int kept_count, uint64_t least_tag,
                      int64_t abandoned_ns)
{
    for (int end = event_lane_open_count(nesting->events) - kept_count, first; end > depth;
         end = first - 1) {
        for (first = end; first > depth; first--) {
            uint64_t tag = event_lane_tag_at(nesting->events, first - 1);
            if (tag < least_tag || tag_is_bracket(tag))
                break;
        }
        if (first < end)
            move_run(nesting, first, end - first, abandoned_ns);
    }
}

void nesting_make_room(Nesting *nesting)
{
    move_from(nesting, EVENT_DEPTH_LIMIT / 2, RUNNING_COUNT, TAG_BARE, 0);
}

void nesting_release_scopes(Nesting *nesting, int64_t time_ns)
{
    move_from(nesting, 0, 0, TITLE_SCOPE_STEP, time_ns);
}

void nesting_move_scope(Nesting *nesting, int depth)
{
    if (event_lane_open_count(nesting->events) - depth > CROWD_COUNT)
        move_from(nesting, depth, RUNNING_COUNT, TITLE_SCOPE_STEP, 0);
    else
        move_run(nesting, depth, 1, 0);
}

void nesting_end_at(Nesting *nesting, int depth, Ending ending)
{
    move_from(nesting, depth + 1, 0, TAG_BARE, 0);
    event_lane_end_at(nesting->events, depth, ending.time_ns, ending.off_core_ns, ending.truncated);
    close_up(nesting, depth, 1);
}

int nesting_innermost(const Nesting *nesting)
{
    int depth = event_lane_open_count(nesting->events) - 1;
    while (depth >= 0 && tag_is_bracket(event_lane_tag_at(nesting->events, depth)))
        depth--;
    return depth;
}

bool nesting_end_bare(Nesting *nesting, Ending ending)
{
    int depth =
        ending.truncated ? nesting_innermost(nesting) : event_lane_find(nesting->events, TAG_BARE);
    guint absent_count = nesting->absent->len;
    Absent *absent = absent_count ? absent_at(nesting, absent_count - 1) : NULL;
    if (absent && absent->depth > depth) {
        if (--absent->count > 0)
            return true;
        async_end_event(nesting->async, absent->key, ending.time_ns, ending.truncated);
        g_array_set_size(nesting->absent, absent_count - 1);
        return true;
    }
    if (depth >= 0)
        nesting_end_at(nesting, depth, ending);
    return depth >= 0;
}
