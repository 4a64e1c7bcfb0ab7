/* Reads a run's events, by process and path of formats, and its counters. */
#include <math.h>

#include "analysis/compare/readers.h"
#include "analysis/events/event.h"
#include "analysis/events/event_pattern.h"
#include "analysis/query/id_map.h"
#include "store/streams/rows_gpu.h"

/* The latest event at one depth of one thread. */
typedef struct OpenEvent {
    ComparisonNode *node;
    int64_t end_ns;
    bool in_frame;
    bool is_ours; /* if it is in a frame: that frame is of this side */
} OpenEvent;

#define RECENT_CHILD_COUNT 256

/* Spares most events the lookup of their format among their parent's children. */
typedef struct RecentChild {
    ComparisonNode *parent;
    int64_t site_id;
    ComparisonNode *node;
} RecentChild;

typedef struct ThreadEvents {
    ComparisonNode *process;
    GArray *levels;
} ThreadEvents;

typedef struct EventReading {
    const Run *run;
    GHashTable *lanes;
    EventPattern *frames; /* these two may be NULL */
    EventPattern *judged;
    int measure;
    int64_t latest_lane_id;
    ThreadEvents *latest_lane; /* NULL at first */
    RecentChild recent_children[RECENT_CHILD_COUNT];
} EventReading;

static void lane_free(void *lane)
{
    g_array_unref(((ThreadEvents *)lane)->levels);
    g_free(lane);
}

static ThreadEvents *lane_of(const EventReading *reading, int64_t lane_id)
{
    ThreadEvents *lane = g_hash_table_lookup(reading->lanes, id_key(0, lane_id));
    if (lane)
        return lane;
    const Run *run = reading->run;
    lane = g_new(ThreadEvents, 1);
    *lane = (ThreadEvents){
        run_process(run, ASPECT_EVENTS, capture_lane(run->filter->capture, lane_id).process_id),
        g_array_new(FALSE, TRUE, sizeof(OpenEvent))};
    g_hash_table_insert(reading->lanes, id_key(0, lane_id), lane);
    return lane;
}

static ComparisonNode *child_of(EventReading *reading, ComparisonNode *parent, int64_t site_id)
{
    const Run *run = reading->run;
    RecentChild *recent =
        &reading->recent_children[((uintptr_t)parent / 64 + site_id) % RECENT_CHILD_COUNT];
    if (recent->parent != parent || recent->site_id != site_id)
        *recent =
            (RecentChild){parent, site_id,
                          comparison_child(run->comparison, ASPECT_EVENTS, parent,
                                           capture_site(run->filter->capture, site_id)->format)};
    return recent->node;
}

static const OpenEvent *enter(EventReading *reading, const EventRow *event)
{
    const Run *run = reading->run;
    if (!reading->latest_lane || reading->latest_lane_id != event->span.lane)
        reading->latest_lane = lane_of(reading, reading->latest_lane_id = event->span.lane);
    ThreadEvents *lane = reading->latest_lane;
    if (lane->levels->len <= event->depth)
        g_array_set_size(lane->levels, event->depth + 1);
    OpenEvent *level = &g_array_index(lane->levels, OpenEvent, event->depth);
    /* The true parent may have been lost. */
    bool nests = event->depth > 0 && level[-1].end_ns >= span_end_ns(&event->span);
    ComparisonNode *parent = nests ? level[-1].node : lane->process;
    level->node = child_of(reading, parent, event->site_id);
    level->end_ns = span_end_ns(&event->span);
    if (!run->budget)
        return level;
    level->in_frame = nests && level[-1].in_frame;
    if (level->in_frame)
        level->is_ours = level[-1].is_ours;
    else if ((level->in_frame = event_pattern_matches(reading->frames, event)))
        level->is_ours =
            budget_is_kept(run->budget, event->span.duration_ns) == (run->side == SIDE_LEFT);
    else
        level->is_ours = run_block_at(run, event->span.start_ns) >= 0;
    return level;
}

static void add_event(EventReading *reading, const EventRow *event)
{
    const Run *run = reading->run;
    const OpenEvent *level = enter(reading, event);
    ComparisonNode *node = level->node;
    /* An event that the range or the capture cuts has no true duration. */
    if (!node || event->truncated || (run->budget && !level->is_ours) ||
        filter_overlap_ns(run->filter, &event->span) < event->span.duration_ns)
        return;
    const int64_t measures[] = {event->span.duration_ns, event_execution_ns(event),
                                event_stall_ns(event), event_self_ns(event)};
    run_values_add(run_values(run, node->runs), measures[reading->measure]);
    Sums *sums = &node->sums[run->side];
    sums->count++;
    sums->total += measures[reading->measure];
    sums->self += event_self_ns(event);
    sums->stall_ns += reading->measure == 0 ? event_stall_ns(event) : 0;
    node->is_judged =
        node->is_judged || !reading->judged || event_pattern_matches(reading->judged, event);
}

void run_read_events(const Run *run)
{
    const Filter *filter = run->filter;
    const char *chosen = filter_text(filter, "event");
    g_autoptr(EventPattern) frames =
        run->budget ? event_pattern_new(filter->capture, run->budget_pattern) : NULL;
    g_autoptr(EventPattern) judged = chosen ? event_pattern_new(filter->capture, chosen) : NULL;
    g_autoptr(GHashTable) lanes = id_map_new(lane_free);
    EventReading reading = {run, lanes, frames, judged, filter_number(filter, "measure")};
    static const StreamKind kinds[] = {STREAM_EVENTS, STREAM_TITLE_FRAMES};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autoptr(Scan) scan = filter_scan(filter, kinds[i]);
        for (const EventRow *event; !filter_cancelled(filter) && (event = scan_next(scan));) {
            EventRow placed = *event;
            placed.depth = MAX(event->depth, 0); /* the time between presents is above all events */
            if (placed.depth < NODE_DEPTH_LIMIT)
                add_event(&reading, &placed);
        }
    }
}

void run_read_counters(const Run *run)
{
    const Filter *filter = run->filter;
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_COUNTERS);
    for (const CounterRow *point; !filter_cancelled(filter) && (point = scan_next(scan));) {
        if (!isfinite(point->value) || (run->budget && run_block_at(run, point->span.start_ns) < 0))
            continue;
        const CounterNameRow *counter = capture_counter_name(filter->capture, point->span.lane);
        ComparisonNode *node =
            comparison_child(run->comparison, ASPECT_COUNTERS,
                             run_process(run, ASPECT_COUNTERS, counter->process_id), counter->name);
        if (node) {
            run_values_add(run_values(run, node->runs), point->value);
            node->sums[run->side].count++;
        }
    }
}
