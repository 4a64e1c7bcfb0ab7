/* An event gets its row when it begins, so rows are in order without a sort. One that is still open
 * when its chunk is written is withdrawn, and joins the lane's shared series when it ends. Large
 * chunks thus never overlap, and a long event is found by the time range of a small one. */
#include "store/write/writer_private.h"

typedef struct OpenEvent {
    size_t row;          /* in the lane's series, unless withdrawn */
    EventRow *withdrawn; /* followed by its blob */
    int64_t off_core_ns;
    int64_t children_ns;
    uint64_t tag;
} OpenEvent;

struct EventLane {
    Writer *writer;
    Series *series;
    struct WriterStream *stream;
    OpenEvent *open;
    int sharer_count; /* users besides the first */
    int depth;
    int capacity;
    int noted_depth; /* the open events below it have been noted as unfinished */
    uint32_t note_round;
    int64_t past_limit; /* open events that were dropped */
    int64_t latest_ns;
};

static EventLane *join_lane(Writer *writer, StreamKind kind, int64_t thread_id)
{
    Series *series = writer_series(writer, kind, thread_id);
    if (series->event_lane) {
        series->event_lane->sharer_count++;
        return series->event_lane;
    }
    EventLane *lane = g_new0(EventLane, 1);
    lane->writer = writer;
    lane->series = series;
    lane->stream = &writer->streams[kind];
    row_buffer_sort(&lane->series->rows, schema_of(kind));
    if (lane->series->rows.count > 0)
        lane->latest_ns =
            ((Span *)row_buffer_at(&lane->series->rows, lane->series->rows.count - 1))->start_ns;
    lane->series->event_lane = lane;
    return lane;
}

EventLane *event_lane_new(Writer *writer, int64_t lane_id)
{
    return join_lane(writer, STREAM_EVENTS, lane_id);
}

EventLane *event_lane_new_for_calls(Writer *writer, int64_t thread_id)
{
    return join_lane(writer, STREAM_CALLS, thread_id);
}

void event_lane_finish(EventLane *lane, int64_t time_ns, int64_t off_core_ns)
{
    if (lane->sharer_count-- > 0)
        return;
    lane->past_limit = 0;
    while (event_lane_end(lane, time_ns, off_core_ns, true))
        continue;
    lane->series->event_lane = NULL;
    g_free(lane->open);
    g_free(lane);
}

static inline int64_t advance(EventLane *lane, int64_t time_ns)
{
    return lane->latest_ns = CLAMP(time_ns, lane->latest_ns, TIME_LIMIT_NS);
}

static inline void begin_row(EventRow *event, Span span, int64_t id, int64_t depth, int64_t site_id,
                             int64_t first_argument)
{
    __builtin_prefetch(event + 16, 1);
    __builtin_prefetch(&event[16].children_ns, 1);
    /* Field by field, since GCC clears a whole row with "rep stos", which takes 8 ns. */
    event->span = span;
    event->id = id;
    event->depth = depth;
    event->site_id = site_id;
    event->children_ns = event->stall_ns = event->truncated = 0;
    event->first_argument = first_argument;
    event->more_arguments = NULL;
}

static inline void close_row(EventRow *event, const OpenEvent *open, int64_t time_ns,
                             int64_t off_core_ns, bool truncated)
{
    int64_t duration_ns = time_ns - event->span.start_ns;
    event->span.duration_ns = duration_ns;
    event->children_ns = open->children_ns;
    event->stall_ns = CLAMP(off_core_ns - open->off_core_ns, 0, duration_ns);
    event->truncated = truncated;
}

/* There is room for the row and for one more open event, and the lane owns the blob. */
static inline void open_event(EventLane *lane, int64_t time_ns, int64_t off_core_ns,
                              int64_t site_id, int64_t first_argument, const Blob *kept)
{
    Series *series = lane->series;
    struct WriterStream *stream = lane->stream;
    size_t row = series->rows.count++;
    int depth = lane->depth++;
    stream->row_count++;
    lane->open[depth] = (OpenEvent){.row = row, .off_core_ns = off_core_ns};
    EventRow *event = (EventRow *)series->rows.cells + row;
    begin_row(event, (Span){series->number, advance(lane, time_ns), 0}, ++stream->last_id, depth,
              site_id, first_argument);
    event->more_arguments = kept;
}

/* Apart from the usual path, which then calls nothing and saves no registers. */
static G_GNUC_NO_INLINE bool begin_slowly(EventLane *lane, int64_t time_ns, int64_t off_core_ns,
                                          int64_t site_id, int64_t first_argument,
                                          const Blob *more_arguments)
{
    if (lane->depth == lane->capacity) {
        if (lane->depth == EVENT_DEPTH_LIMIT) {
            lane->past_limit++;
            return false;
        }
        lane->capacity = MAX(8, 2 * lane->capacity);
        lane->open = g_renew(OpenEvent, lane->open, lane->capacity);
    }
    if (series_needs_room(lane->series))
        writer_make_room(lane->writer, lane->series);
    open_event(lane, time_ns, off_core_ns, site_id, first_argument,
               more_arguments ? row_buffer_keep_blob(&lane->series->rows, more_arguments) : NULL);
    return true;
}

bool event_lane_begin(EventLane *lane, int64_t time_ns, int64_t off_core_ns, int64_t site_id,
                      int64_t first_argument, const Blob *more_arguments)
{
    if (G_UNLIKELY(more_arguments || lane->depth == lane->capacity ||
                   series_needs_room(lane->series)))
        return begin_slowly(lane, time_ns, off_core_ns, site_id, first_argument, more_arguments);
    open_event(lane, time_ns, off_core_ns, site_id, first_argument, NULL);
    return true;
}

static G_GNUC_NO_INLINE bool end_withdrawn(EventLane *lane, EventRow *event)
{
    lane->noted_depth = MIN(lane->noted_depth, lane->depth);
    writer_add_shared(lane->writer, lane->series->kind, event);
    g_free(event);
    return true;
}

bool event_lane_end(EventLane *lane, int64_t time_ns, int64_t off_core_ns, bool truncated)
{
    if (G_UNLIKELY(lane->past_limit > 0)) {
        lane->past_limit--;
        return true;
    }
    if (G_UNLIKELY(lane->depth == 0))
        return false;

    OpenEvent *open = &lane->open[--lane->depth];
    EventRow *event =
        open->withdrawn ? open->withdrawn : (EventRow *)lane->series->rows.cells + open->row;
    close_row(event, open, advance(lane, time_ns), off_core_ns, truncated);
    if (lane->depth > 0)
        open[-1].children_ns += event->span.duration_ns;

    return G_LIKELY(!open->withdrawn) || end_withdrawn(lane, event);
}

/* The lane's state stays in registers, and an event that holds no other is never opened. */
size_t event_lane_take_steps(EventLane *lane, const EventStep *steps, size_t count,
                             int64_t off_core_ns)
{
    RowBuffer *rows = &lane->series->rows;
    if (count == 0 || lane->past_limit > 0 || series_needs_room(lane->series) ||
        steps[0].time_ns < lane->latest_ns || steps[count - 1].time_ns > TIME_LIMIT_NS)
        return 0;
    EventRow *const events = (EventRow *)rows->cells;
    OpenEvent *const open = lane->open;
    const int64_t number = lane->series->number;
    const int64_t id_of_first_row = lane->stream->last_id + 1 - (int64_t)rows->count;
    const int64_t depth_limit = lane->capacity;
    int64_t row = (int64_t)rows->count;
    int64_t depth = lane->depth;
    const EventStep *step = steps;
    for (const EventStep *end = steps + MIN(count, rows->capacity - row); step < end; step++) {
        EventRow *event = events + row;
        if (step->site_id) {
            if (G_UNLIKELY(depth == depth_limit))
                break;
            begin_row(event, (Span){number, step->time_ns, 0}, id_of_first_row + row, depth,
                      step->site_id, step->first_argument);
            OpenEvent opened = {.row = row++, .off_core_ns = off_core_ns, .tag = step->tag};
            if (step + 1 == end || step[1].site_id || step[1].tag != step->tag) {
                open[depth++] = opened;
                continue;
            }
            event->span.duration_ns = step[1].time_ns - step->time_ns;
            step++;
        } else {
            if (G_UNLIKELY(depth == 0 || open[depth - 1].withdrawn ||
                           open[depth - 1].tag != step->tag))
                break;
            event = events + open[--depth].row;
            close_row(event, &open[depth], step->time_ns, off_core_ns, false);
        }
        if (depth > 0)
            open[depth - 1].children_ns += event->span.duration_ns;
    }
    lane->stream->last_id += row - (int64_t)rows->count;
    lane->stream->row_count += row - (int64_t)rows->count;
    rows->count = row;
    lane->depth = (int)depth;
    if (step > steps)
        lane->latest_ns = step[-1].time_ns;
    return step - steps;
}

void event_lane_tag(EventLane *lane, uint64_t tag)
{
    lane->open[lane->depth - 1].tag = tag;
}

uint64_t event_lane_tag_at(const EventLane *lane, int depth)
{
    return lane->open[depth].tag;
}

int event_lane_find(const EventLane *lane, uint64_t tag)
{
    int depth = lane->depth - 1;
    while (depth >= 0 && lane->open[depth].tag != tag)
        depth--;
    return depth;
}

EventRow *event_lane_open_row(EventLane *lane, int depth)
{
    const OpenEvent *open = &lane->open[depth];
    return open->withdrawn ? open->withdrawn : (EventRow *)lane->series->rows.cells + open->row;
}

void event_lane_amend_call(EventLane *lane, int64_t paused_ns)
{
    if (lane->past_limit == 0 && lane->depth > 0)
        event_lane_open_row(lane, lane->depth - 1)->first_argument = paused_ns;
}

int event_lane_open_count(const EventLane *lane)
{
    return lane->depth;
}

int event_lane_depth(const EventLane *lane)
{
    return lane->depth + (int)MIN(lane->past_limit, INT32_MAX - EVENT_DEPTH_LIMIT);
}

static EventRow *copy_open_event(const EventRow *event)
{
    const Blob *blob = event->more_arguments;
    size_t blob_bytes = blob ? sizeof *blob + blob->size_bytes : 0;
    EventRow *copy = g_malloc(sizeof *copy + blob_bytes);
    *copy = (EventRow){.span = {event->span.lane, event->span.start_ns, 0},
                       .id = event->id,
                       .depth = event->depth,
                       .site_id = event->site_id,
                       .truncated = true,
                       .first_argument = event->first_argument,
                       .more_arguments = blob ? memcpy(copy + 1, blob, blob_bytes) : NULL};
    return copy;
}

void event_lane_end_at(EventLane *lane, int depth, int64_t time_ns, int64_t off_core_ns,
                       bool truncated)
{
    int inner_count = lane->past_limit ? 0 : MAX(0, lane->depth - depth - 1);
    g_autofree OpenEvent *inner = g_new(OpenEvent, inner_count);
    for (int index = inner_count; index-- > 0;) {
        inner[index].withdrawn = copy_open_event(event_lane_open_row(lane, lane->depth - 1));
        inner[index].tag = event_lane_tag_at(lane, lane->depth - 1);
        event_lane_end(lane, time_ns, off_core_ns, true);
    }
    event_lane_end(lane, time_ns, off_core_ns, truncated);
    for (int index = 0; index < inner_count; index++) {
        g_autofree EventRow *event = inner[index].withdrawn;
        event_lane_begin(lane, time_ns, off_core_ns, event->site_id, event->first_argument,
                         event->more_arguments);
        event_lane_tag(lane, inner[index].tag);
    }
}

/* Takes the row, which is withdrawn, as the lane's only open event. */
static void adopt(EventLane *lane, EventRow *event)
{
    if (lane->capacity == 0)
        lane->open = g_new(OpenEvent, lane->capacity = 1);
    event->span.lane = lane->series->number;
    event->depth = 0;
    lane->open[lane->depth++] = (OpenEvent){.withdrawn = event};
    advance(lane, event->span.start_ns);
}

/* Takes the rows of those open events out of the series, and lifts the rows that follow them.
 * Returns how many it took. */
static size_t remove_open_rows(EventLane *lane, int depth, int count)
{
    RowBuffer *rows = &lane->series->rows;
    EventRow *events = (EventRow *)rows->cells;
    const OpenEvent *moved = &lane->open[depth];
    int passed = 0;
    while (passed < count && moved[passed].withdrawn)
        passed++;
    size_t kept = passed > 0 ? 0 : moved->row;
    for (size_t row = kept; row < rows->count; row++) {
        if (passed < count && row == moved[passed].row) {
            passed++;
            continue;
        }
        events[kept] = events[row];
        events[kept++].depth -= CLAMP(events[row].depth - depth, 0, passed);
    }
    size_t removed = rows->count - kept;
    rows->count = kept;
    return removed;
}

void event_lane_move(EventLane *lane, int depth, int count, EventLane *const *targets)
{
    for (int index = 0; index < count; index++) {
        const OpenEvent *open = &lane->open[depth + index];
        adopt(targets[index],
              open->withdrawn ?: copy_open_event(event_lane_open_row(lane, depth + index)));
        if (depth > 0)
            lane->open[depth - 1].children_ns += open->children_ns;
    }
    size_t removed = remove_open_rows(lane, depth, count);
    lane->depth -= count;
    lane->noted_depth = MIN(lane->noted_depth, depth);
    for (OpenEvent *open = lane->open + depth; open < lane->open + lane->depth; open++) {
        *open = open[count];
        if (open->withdrawn)
            open->withdrawn->depth -= count;
        else
            open->row -= removed;
    }
}

void event_lane_withdraw_open(EventLane *lane)
{
    RowBuffer *rows = &lane->series->rows;
    EventRow *events = (EventRow *)rows->cells;
    size_t removed = 0;
    for (int depth = 0; depth < lane->depth; depth++) {
        OpenEvent *open = &lane->open[depth];
        if (open->withdrawn)
            continue;
        open->withdrawn = copy_open_event(&events[open->row]);
        size_t next = depth + 1 < lane->depth ? open[1].row : rows->count;
        memmove(&events[open->row - removed], &events[open->row + 1],
                (next - open->row - 1) * sizeof *events);
        removed++;
    }
    rows->count -= removed;
}

void event_lane_note_unfinished(EventLane *lane)
{
    if (lane->note_round != lane->writer->note_round)
        lane->noted_depth = 0;
    lane->note_round = lane->writer->note_round;
    for (; lane->noted_depth < lane->depth; lane->noted_depth++)
        writer_add_unfinished(lane->writer, lane->series->kind,
                              lane->open[lane->noted_depth].withdrawn);
}
