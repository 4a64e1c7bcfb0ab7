#include "analysis/explain/typical.h"

#include "analysis/events/event.h"
#include "analysis/events/newest_frames.h"
#include "analysis/query/distribution.h"
#include "base/duration.h"
#include "base/each.h"

/* The pace on each side of an event is the median of this many. A run of slow events that is as
 * long is a slow level or a loading screen, and holds no hitch. */
#define SIDE_COUNT 10

/* A side with fewer events has no pace, unless the other side has fewer still. */
#define FEWEST_ON_A_SIDE 3

/* Short events have few samples each, so more are taken as typical: enough to fill this time. */
#define TYPICAL_NS (120 * MILLISECOND_NS)
#define FEWEST_TYPICAL 16

/* In a large capture, other threads are read only if an event has few likes on its own. */
#define LARGE_EVENT_COUNT 1000000
#define ENOUGH_LIKES 100

/* How far before a range its frames' neighbours are looked for: at first, and at most. */
#define NEAR_NS (2 * SECOND_NS)
#define FAR_NS (32 * SECOND_NS)

typedef struct Gathering {
    Capture *capture;
    const char *format; /* NULL takes every event */
    GArray *events;
    Distribution durations;
} Gathering;

static const EventRow *event_at(const Likes *likes, int64_t index)
{
    return &g_array_index(likes->events, EventRow, index);
}

static bool gather(const EventTotal *total, void *context)
{
    Gathering *gathering = context;
    EventRow event = total->longest;
    if (gathering->format &&
        !g_str_equal(capture_site(gathering->capture, event.site_id)->format, gathering->format))
        return true;
    event.more_arguments = NULL;
    g_array_append_val(gathering->events, event);
    distribution_add(&gathering->durations, total);
    return true;
}

static int compare_starts(const void *first, const void *second)
{
    return COMPARE(((const Span *)first)->start_ns, ((const Span *)second)->start_ns);
}

static Likes *finish(Gathering *gathering)
{
    g_auto(Distribution) durations = gathering->durations;
    g_array_sort(gathering->events, compare_starts);
    Likes likes = {gathering->events,
                   durations.count > 0 ? distribution_percentile(&durations, 50) : 0,
                   durations.count == gathering->events->len};
    return g_memdup2(&likes, sizeof likes);
}

static Filter without_range(const Filter *filter)
{
    Filter whole = *filter;
    whole.from_ns = 0;
    whole.to_ns = TIME_LIMIT_NS;
    return whole;
}

Likes *likes_of_frames(const Filter *filter, const FrameSet *frames)
{
    Filter whole = without_range(filter);
    Gathering gathering = {.events = g_array_new(FALSE, FALSE, sizeof(EventRow))};
    frame_set_visit(frames, &whole, gather, &gathering);
    return finish(&gathering);
}

Likes *likes_of_newest_frames(const Filter *filter, const FrameSet *frames)
{
    for (int64_t reach_ns = NEAR_NS;; reach_ns *= 2) {
        Filter wider = *filter;
        wider.from_ns = MAX(filter->from_ns - reach_ns, 0);
        Gathering gathering = {.events = g_array_new(FALSE, FALSE, sizeof(EventRow))};
        frame_set_visit(frames, &wider, gather, &gathering);
        g_autoptr(Likes) likes = finish(&gathering);
        size_t earlier = PARTITION_POINT(i, likes->events->len,
                                         span_end_ns(&event_at(likes, i)->span) <= filter->from_ns);
        if (earlier > SIDE_COUNT + TYPICAL_COUNT || reach_ns >= FAR_NS ||
            wider.from_ns <= filter->origin_ns)
            return g_steal_pointer(&likes);
    }
}

Likes *likes_of_event(const Filter *filter, const EventRow *event)
{
    Capture *capture = filter->capture;
    g_autoptr(GArray) lanes = id_set_new();
    int64_t process_id = capture_thread(capture, event->span.lane)->process_id;
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_THREADS); id++) {
        if (capture_thread(capture, id)->process_id == process_id)
            id_set_add(lanes, id);
    }
    Gathering gathering = {capture, capture_site(capture, event->site_id)->format,
                           g_array_new(FALSE, FALSE, sizeof(EventRow))};
    Filter whole = without_range(filter);
    FrameSet likes = frame_set_choose(filter, gathering.format);
    Selection selection =
        filter_lane_selection(&whole, frame_set_selection(&likes, filter).kind, lanes);
    Selection own = selection_of_lane(selection.kind, &event->span.lane, 0, TIME_LIMIT_NS);
    if (event->id && capture_row_count(capture, selection.kind) > LARGE_EVENT_COUNT)
        tally_events(filter, &own, gather, &gathering);
    if (event->id && gathering.events->len < ENOUGH_LIKES) {
        g_array_set_size(gathering.events, 0);
        distribution_clear(&gathering.durations);
        gathering.durations = (Distribution){0};
        tally_events(filter, &selection, gather, &gathering);
    }
    return finish(&gathering);
}

void likes_free(Likes *likes)
{
    if (likes)
        g_array_unref(likes->events);
    g_free(likes);
}

/* The median duration of `count` events from `first` on; 0 of none. */
static int64_t median_of(const Likes *likes, int64_t first, int count)
{
    int64_t sorted[SIDE_COUNT] = {0};
    for (int i = 0; i < count; i++) {
        int64_t duration_ns = event_at(likes, first + i)->span.duration_ns;
        int place = i;
        for (; place > 0 && sorted[place - 1] > duration_ns; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = duration_ns;
    }
    return sorted[count / 2];
}

/* The slower of the paces before and after an event, so that a change of pace is no hitch. */
static int64_t pace_around(const Likes *likes, int64_t index)
{
    int before = MIN(index, SIDE_COUNT), after = MIN(likes->events->len - index - 1, SIDE_COUNT);
    int fewest = MIN(FEWEST_ON_A_SIDE, MAX(before, after));
    int64_t before_ns = before >= fewest ? median_of(likes, index - before, before) : 0;
    int64_t after_ns = after >= fewest ? median_of(likes, index + 1, after) : 0;
    return MAX(before_ns, after_ns);
}

static bool is_hitch(const Likes *likes, int64_t index)
{
    return likes->events->len > 1 &&
           event_at(likes, index)->span.duration_ns / HITCH_RATIO > pace_around(likes, index);
}

static int compare_longest_first(const void *first, const void *second)
{
    return COMPARE(((const Span *)second)->duration_ns, ((const Span *)first)->duration_ns);
}

GArray *likes_hitches(const Likes *likes, const Filter *filter)
{
    GArray *hitches = g_array_new(FALSE, FALSE, sizeof(EventRow));
    for (guint i = 0; i < likes->events->len; i++) {
        if (filter_overlap_ns(filter, &event_at(likes, i)->span) > 0 && is_hitch(likes, i))
            g_array_append_vals(hitches, event_at(likes, i), 1);
    }
    g_array_sort(hitches, compare_longest_first);
    return hitches;
}

GArray *likes_newest_hitches(const Likes *likes, const Filter *filter)
{
    GArray *hitches = g_array_new(FALSE, FALSE, sizeof(EventRow));
    for (guint i = 0; i + SIDE_COUNT < likes->events->len; i++) {
        const EventRow *last = event_at(likes, i + SIDE_COUNT);
        if (!last->truncated && newest_has_time(filter, span_end_ns(&last->span)) &&
            is_hitch(likes, i))
            g_array_append_vals(hitches, event_at(likes, i), 1);
    }
    g_array_sort(hitches, compare_longest_first);
    return hitches;
}

/* Keeps the `wanted` spans whose durations lie nearest to `aim_ns`. */
static void offer(Typical *typical, const Span *span, int64_t aim_ns, int wanted)
{
    int place = typical->count;
    for (; place > 0 &&
           ABS(span->duration_ns - aim_ns) < ABS(typical->spans[place - 1].duration_ns - aim_ns);
         place--) {
        if (place < wanted)
            typical->spans[place] = typical->spans[place - 1];
    }
    if (place < wanted)
        typical->spans[place] = *span;
    typical->count = MIN(typical->count + 1, wanted);
}

Typical likes_typical(const Likes *likes, const EventRow *event)
{
    Typical typical = {0};
    int64_t count = likes->events->len, index = 0, first = 0, end = count;
    if (count == 0)
        return typical;
    while (index < count && event_at(likes, index)->id != event->id)
        index++;
    bool is_local = index < count && is_hitch(likes, index);
    int64_t aim_ns = is_local ? pace_around(likes, index) : likes->median_ns;
    int most = CLAMP(TYPICAL_NS / MAX(aim_ns, 1), FEWEST_TYPICAL, TYPICAL_COUNT);
    if (is_local) {
        first = MAX(index - most, 0);
        end = MIN(index + most + 1, count);
    }
    /* The half that lies nearest is taken as typical. */
    int wanted = CLAMP((end - first - 1) / 2, 1, most);
    for (int64_t i = first; i < end; i++) {
        if (i != index && !event_at(likes, i)->truncated)
            offer(&typical, &event_at(likes, i)->span, aim_ns, wanted);
    }
    double sum_ns = 0;
    for (int i = 0; i < typical.count; i++)
        sum_ns += typical.spans[i].duration_ns;
    typical.duration_ns = sum_ns / MAX(typical.count, 1);
    int64_t from_ns = event->span.start_ns, to_ns = span_end_ns(&event->span);
    if (index > 0 && index < count)
        from_ns = MIN(from_ns, span_end_ns(&event_at(likes, index - 1)->span));
    if (index + 1 < count)
        to_ns = MAX(to_ns, event_at(likes, index + 1)->span.start_ns);
    /* Between the longest events of stored totals lie others. */
    typical.room = likes->is_whole ? (Span){0, from_ns, to_ns - from_ns} : event->span;
    typical.extent.start_ns = event_at(likes, 0)->span.start_ns;
    typical.extent.duration_ns =
        span_end_ns(&event_at(likes, count - 1)->span) - typical.extent.start_ns;
    return typical;
}
