#include "record/events/brackets.h"

typedef enum EdgeKind {
    EDGE_BEGIN,
    EDGE_END,
    EDGE_CUT,
    EDGE_CALL,
    EDGE_FINISH
} EdgeKind;

typedef struct Edge {
    EdgeKind kind;
    Moment moment;
    int64_t off_core_ns;
    int64_t site_id;
    BracketStep *call;
    void *data;
} Edge;

struct BracketLane {
    int64_t thread_id;
    EventLane *events;
    GArray *steps;
    guint next_step;
    int64_t dropped_count; /* of open brackets that are past the limit of depth, or were cut */
    int user_count;        /* a thread is read anew after an exec */
};

struct Brackets {
    Writer *writer;
    GHashTable *lanes; /* by thread id */
};

static void free_lane(void *data)
{
    BracketLane *lane = data;
    g_array_unref(lane->steps);
    g_free(lane);
}

Brackets *brackets_new(Writer *writer)
{
    Brackets *brackets = g_new(Brackets, 1);
    *brackets =
        (Brackets){writer, g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_lane)};
    return brackets;
}

void brackets_free(Brackets *brackets)
{
    brackets_flush(brackets, INT64_MAX);
    g_hash_table_unref(brackets->lanes);
    g_free(brackets);
}

BracketLane *bracket_lane_new(Brackets *brackets, int64_t thread_id)
{
    BracketLane *lane = g_hash_table_lookup(brackets->lanes, &thread_id);
    if (!lane) {
        lane = g_new(BracketLane, 1);
        *lane =
            (BracketLane){.thread_id = thread_id, .steps = g_array_new(false, false, sizeof(Edge))};
        g_hash_table_insert(brackets->lanes, &lane->thread_id, lane);
    }
    lane->events = event_lane_new(brackets->writer, thread_id);
    lane->user_count++;
    return lane;
}

/* Hooks and USDT probes each give their steps in order, but take turns. */
static void add_step(BracketLane *lane, Edge step)
{
    guint place = lane->steps->len;
    while (place > lane->next_step &&
           g_array_index(lane->steps, Edge, place - 1).moment.time_ns > step.moment.time_ns)
        place--;
    g_array_insert_val(lane->steps, place, step);
}

void bracket_lane_call(BracketLane *lane, int64_t time_ns, BracketStep *step, void *data)
{
    add_step(lane, (Edge){EDGE_CALL, {time_ns, 0}, .call = step, .data = data});
}

void bracket_lane_begin(BracketLane *lane, Moment moment, int64_t off_core_ns, int64_t site_id)
{
    add_step(lane, (Edge){EDGE_BEGIN, moment, off_core_ns, .site_id = site_id});
}

void bracket_lane_end(BracketLane *lane, Moment moment, int64_t off_core_ns, bool truncated)
{
    add_step(lane, (Edge){truncated ? EDGE_CUT : EDGE_END, moment, .off_core_ns = off_core_ns});
}

void bracket_lane_finish(BracketLane *lane, int64_t time_ns, int64_t off_core_ns)
{
    add_step(lane, (Edge){EDGE_FINISH, {time_ns, UINT64_MAX}, .off_core_ns = off_core_ns});
}

static void take_step(BracketLane *lane, const Edge *step)
{
    if (step->kind == EDGE_CALL) {
        step->call(lane->events, step->moment.time_ns, step->data);
    } else if (step->kind == EDGE_BEGIN &&
               (lane->dropped_count > 0 || event_lane_depth(lane->events) >= EVENT_DEPTH_LIMIT)) {
        lane->dropped_count++;
    } else if (step->kind == EDGE_BEGIN) {
        event_lane_begin(lane->events, step->moment.time_ns, step->off_core_ns, step->site_id, 0,
                         NULL);
        event_lane_tag(lane->events, TAG_BRACKET);
    } else if (step->kind == EDGE_FINISH) {
        event_lane_finish(lane->events, step->moment.time_ns, step->off_core_ns);
        lane->user_count--;
    } else if (lane->dropped_count > 0) {
        lane->dropped_count--;
    } else {
        event_lane_end_at(lane->events, event_lane_find(lane->events, TAG_BRACKET),
                          step->moment.time_ns, step->off_core_ns, step->kind == EDGE_CUT);
    }
}

/* If even the ticks stand still from an event to a bracket, the bracket goes outside the event. */
static bool comes_before(const Edge *step, Moment moment)
{
    if (step->moment.time_ns != moment.time_ns)
        return step->moment.time_ns < moment.time_ns;
    if (step->moment.ticks != moment.ticks)
        return step->moment.ticks < moment.ticks;
    return step->kind == EDGE_BEGIN;
}

static void take_steps(BracketLane *lane, Moment moment)
{
    for (; lane->next_step < lane->steps->len; lane->next_step++) {
        const Edge *step = &g_array_index(lane->steps, Edge, lane->next_step);
        if (!comes_before(step, moment))
            break;
        take_step(lane, step);
    }
}

void brackets_catch_up(Brackets *brackets, int64_t thread_id, Moment moment)
{
    BracketLane *lane = g_hash_table_lookup(brackets->lanes, &thread_id);
    if (lane)
        take_steps(lane, moment);
}

void brackets_cut_events(Brackets *brackets, int64_t thread_id, int64_t time_ns,
                         int64_t off_core_ns)
{
    BracketLane *lane = g_hash_table_lookup(brackets->lanes, &thread_id);
    if (!lane || lane->user_count == 0)
        return;
    EventLane *events = lane->events;
    int kept_count = 0;
    while (kept_count < event_lane_open_count(events) &&
           tag_is_bracket(event_lane_tag_at(events, kept_count)))
        kept_count++;
    for (int depth = kept_count; depth < event_lane_open_count(events); depth++)
        lane->dropped_count += event_lane_tag_at(events, depth) == TAG_BRACKET;
    while (event_lane_depth(events) > kept_count)
        event_lane_end(events, time_ns, off_core_ns, true);
}

static gboolean flush_lane(void *thread_id G_GNUC_UNUSED, void *value, void *time_ns)
{
    BracketLane *lane = value;
    take_steps(lane, (Moment){*(int64_t *)time_ns, 0});
    g_array_remove_range(lane->steps, 0, lane->next_step);
    lane->next_step = 0;
    return lane->user_count == 0;
}

void brackets_flush(Brackets *brackets, int64_t time_ns)
{
    g_hash_table_foreach_remove(brackets->lanes, flush_lane, &time_ns);
}
