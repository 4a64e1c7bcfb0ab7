/* Writes a trace's sorted items. A span that fits inside nothing that is open on its thread, and
 * overlaps it, goes to an extra lane of that thread. */
#include "convert/import_private.h"

#define TRACK_LIMIT 4096
#define WAITING_FLOW_LIMIT 1000000

/* A start and a duration are rounded apart, so spans can overlap by this much and not mean to. */
#define ROUNDING_NS 2

typedef struct OpenSpan {
    int64_t end_ns;
    uint32_t group;
    bool truncated;
    int64_t event_id;
} OpenSpan;

typedef struct Track {
    EventLane *lane;
    int64_t lane_id;
    GArray *open; /* of OpenSpan, outermost first */
} Track;

typedef struct Nesting {
    Import *import;
    ImportedThread *thread;
    GArray *tracks;      /* the thread's own lane, and then its extra ones */
    GArray *waiting;     /* of Item: ends of flows that bind to the thread's next span */
    Span marker;         /* the latest that was written */
    int64_t marker_rank; /* its place among those of its lane and time, from 1 */
} Nesting;

static OpenSpan *innermost(const Track *track)
{
    return track->open->len ? &g_array_index(track->open, OpenSpan, track->open->len - 1) : NULL;
}

/* Ends the spans that are over by the time that this one starts. */
static void close_before(Track *track, int64_t start_ns, int64_t end_ns)
{
    for (const OpenSpan *open; (open = innermost(track)); track->open->len--) {
        bool goes_on = open->truncated || open->end_ns > start_ns;
        if (end_ns <= open->end_ns ? goes_on : open->end_ns - ROUNDING_NS > start_ns)
            return;
        event_lane_end(track->lane, MIN(open->end_ns, start_ns), 0, open->truncated);
    }
}

static void bind_flow_end(const Import *import, Item end, int64_t lane_id, int64_t event_id)
{
    end.lane = lane_id;
    end.event_id = event_id;
    end.group = ((const FlowDetails *)spill_at(import->details, end.details, NULL))->role;
    sorter_add(import->flows, &end);
}

/* With no span to bind to, the ends stay where they are on their thread. */
static void bind_waiting(Nesting *nesting, const Item *span, int64_t lane_id, int64_t event_id)
{
    for (guint i = 0; i < nesting->waiting->len; i++) {
        Item end = g_array_index(nesting->waiting, Item, i);
        end.time_ns = span ? span->time_ns : end.time_ns;
        bind_flow_end(nesting->import, end, span ? lane_id : end.lane, event_id);
    }
    nesting->waiting->len = 0;
}

static void finish_tracks(Nesting *nesting)
{
    bind_waiting(nesting, NULL, 0, 0);
    for (guint i = 0; i < nesting->tracks->len; i++) {
        Track *track = &g_array_index(nesting->tracks, Track, i);
        close_before(track, INT64_MAX, INT64_MAX);
        event_lane_finish(track->lane, 0, 0);
        g_array_unref(track->open);
    }
    g_array_set_size(nesting->tracks, 0);
}

static Track *add_track(Nesting *nesting)
{
    const ImportedThread *thread = nesting->thread;
    guint count = nesting->tracks->len;
    if (count > 0) {
        g_autofree char *name =
            *thread->row.name ? g_strdup_printf("%s (%u)", thread->row.name, count + 1)
                              : g_strdup_printf("Thread %ld (%u)", thread->row.tid, count + 1);
        thread = import_add_thread(nesting->import, thread->process, thread->row.tid, name);
    }
    Track track = {event_lane_new(nesting->import->writer, thread->row.id), thread->row.id,
                   g_array_new(FALSE, FALSE, sizeof(OpenSpan))};
    return &g_array_index(g_array_append_val(nesting->tracks, track), Track, count);
}

static Track *find_track(Nesting *nesting, int64_t start_ns, const OpenSpan *span)
{
    bool is_async = nesting->thread->is_async;
    Track *empty = NULL;
    for (guint i = 0; i < nesting->tracks->len && (is_async || !empty); i++) {
        Track *track = &g_array_index(nesting->tracks, Track, i);
        close_before(track, start_ns, span->end_ns);
        const OpenSpan *open = innermost(track);
        if (open && span->end_ns - ROUNDING_NS <= open->end_ns &&
            (!is_async || open->group == span->group))
            return track;
        empty = empty || open ? empty : track;
    }
    return empty || nesting->tracks->len == TRACK_LIMIT ? empty : add_track(nesting);
}

static void enter_thread(Nesting *nesting, int64_t thread_id)
{
    if (nesting->thread != import_thread(nesting->import, thread_id)) {
        finish_tracks(nesting);
        nesting->thread = import_thread(nesting->import, thread_id);
    }
}

/* Of the spans around the end, the one that began last has the highest id. */
static void place_flow_end(Nesting *nesting, const Item *end)
{
    const Import *import = nesting->import;
    const FlowDetails *flow = spill_at(import->details, end->details, NULL);
    enter_thread(nesting, end->lane);
    if (flow->binds_to_next && nesting->waiting->len < WAITING_FLOW_LIMIT) {
        g_array_append_vals(nesting->waiting, end, 1);
        return;
    }
    int64_t lane_id = end->lane, event_id = 0;
    for (guint i = 0; i < nesting->tracks->len; i++) {
        const Track *track = &g_array_index(nesting->tracks, Track, i);
        for (guint depth = track->open->len; depth-- > 0;) {
            const OpenSpan *open = &g_array_index(track->open, OpenSpan, depth);
            if (open->event_id > event_id && open->end_ns >= end->time_ns + import->shift_ns) {
                lane_id = track->lane_id;
                event_id = open->event_id;
                break;
            }
        }
    }
    bind_flow_end(import, *end, lane_id, event_id);
}

static void place_span(Nesting *nesting, const Item *item)
{
    Import *import = nesting->import;
    enter_thread(nesting, item->lane);
    int64_t start_ns = item->time_ns + import->shift_ns;
    OpenSpan span = {start_ns + MIN(item->duration_ns, import->last_ns - item->time_ns),
                     item->group, item->kind == ITEM_UNFINISHED_SPAN, 0};
    Track *track = find_track(nesting, start_ns, &span);
    if (!track) {
        import_skip(import, "events that overlap over 4,096 others");
    } else if (track->open->len == EVENT_DEPTH_LIMIT) {
        import_skip(import, "events nested over 4,096 deep");
    } else {
        span.end_ns = track->open->len ? MIN(span.end_ns, innermost(track)->end_ns) : span.end_ns;
        event_lane_begin(track->lane, start_ns, 0, item->site_id, item->number, NULL);
        span.event_id = import_write_arguments(import, track->lane, item->details);
        if (item->end_details)
            import_write_arguments(import, track->lane, item->end_details);
        g_array_append_val(track->open, span);
        bind_waiting(nesting, item, track->lane_id, span.event_id);
    }
}

static void write_marker(Nesting *nesting, const Item *item, Span instant)
{
    bool is_tied =
        instant.lane == nesting->marker.lane && instant.start_ns == nesting->marker.start_ns;
    nesting->marker = instant;
    nesting->marker_rank = is_tied ? nesting->marker_rank + 1 : 1;
    writer_add(nesting->import->writer, STREAM_MARKERS,
               &(MarkerRow){instant, item->site_id, item->number, NULL});
    import_write_marker_arguments(nesting->import, instant, nesting->marker_rank, item->details);
}

static void write_item(const Item *item, void *context)
{
    Import *import = ((Nesting *)context)->import;
    Span instant = {item->lane, item->time_ns + import->shift_ns, 0};
    if (item->kind == ITEM_MARKER)
        write_marker(context, item, instant);
    else if (item->kind == ITEM_COUNTER)
        writer_add(import->writer, STREAM_COUNTERS, &(CounterRow){instant, item->value});
    else if (item->kind == ITEM_SAMPLE || item->kind == ITEM_LOOSE_SAMPLE)
        import_write_sample(import, item);
    else if (item->kind == ITEM_FLOW_END)
        place_flow_end(context, item);
    else
        place_span(context, item);
}

bool import_nest(Import *import, GError **error)
{
    g_autoptr(GArray) tracks = g_array_new(FALSE, FALSE, sizeof(Track));
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(Item));
    Nesting nesting = {.import = import, .tracks = tracks, .waiting = waiting};
    bool drained = sorter_drain(import->items, write_item, &nesting, error);
    finish_tracks(&nesting);
    return drained;
}
