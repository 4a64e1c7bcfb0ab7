#include "record/gpu/regions.h"

#define OPEN_LIMIT 1024

typedef struct OpenRegion {
    GpuEventRow row; /* owns its blob. Its id is 0 until it has a start, which it may never get. */
    bool awaits_batch;
} OpenRegion;

int64_t rows_take(Rows *rows, int64_t least, int64_t start_ns, int64_t end_ns)
{
    int64_t row = MIN(least, REGION_ROW_LIMIT - 1);
    while (row < REGION_ROW_LIMIT - 1 && rows->free_ns[row] > start_ns)
        row++;
    rows->free_ns[row] = end_ns;
    return row;
}

static int64_t pass_site_id(GpuTitle *title, const Message *message)
{
    const char *name = NULL;
    if (message->tail_words >= 2) {
        name = object_name(title, GPU_OBJECT_RENDER_PASS, message->tail[0]);
        name = name ? name : object_name(title, GPU_OBJECT_FRAMEBUFFER, message->tail[1]);
    }
    return gpu_site_id(title, name ? name : "Render pass", false);
}

bool mark_read(Mark *mark, GpuTitle *title, const Message *message)
{
    const GpuMark *given = message->body;
    if (given->kind > GPU_MARK_PASS_END)
        return false;
    *mark = (Mark){.kind = given->kind, .ticks = given->ticks};
    if (mark->kind == GPU_MARK_PASS_BEGIN)
        mark->site_id = pass_site_id(title, message);
    if (mark->kind != GPU_MARK_BEGIN && mark->kind != GPU_MARK_INSTANT)
        return true;
    TitleRecord label;
    if (!title_reader_read_label(title->reader, message->tail, message->tail_words, &label))
        return false;
    title_names_store_site(title->names, label.site);
    const Blob *blob = label.more_arguments;
    mark->site_id = label.site->stored_id;
    mark->first_argument = label.first_argument;
    mark->more_arguments = blob ? g_memdup2(blob, sizeof *blob + blob->size_bytes) : NULL;
    return true;
}

void mark_clear(void *mark)
{
    g_free(((Mark *)mark)->more_arguments);
}

void regions_init(Regions *regions, GpuTitle *title, int64_t lane)
{
    *regions = (Regions){
        .title = title, .lane = lane, .open = g_array_new(FALSE, FALSE, sizeof(OpenRegion))};
}

static OpenRegion *region_at(const Regions *regions, guint place)
{
    return &g_array_index(regions->open, OpenRegion, place);
}

/* The innermost region below `place` that has started; or NULL. */
static GpuEventRow *parent_of(const Regions *regions, guint place)
{
    while (place-- > 0) {
        if (region_at(regions, place)->row.event.id)
            return &region_at(regions, place)->row;
    }
    return NULL;
}

/* Whether the time is inside a region of the commands themselves. */
static bool is_covered(const Regions *regions)
{
    for (guint place = regions->open->len; place-- > 0;) {
        const GpuEventRow *row = &region_at(regions, place)->row;
        if (row->event.id && row->kind != GPU_EVENT_QUEUE_LABEL)
            return true;
    }
    return false;
}

static void count_coverage(Regions *regions, int64_t time_ns)
{
    if (time_ns <= regions->covered_from_ns)
        return;
    if (is_covered(regions))
        regions->work->event.children_ns += time_ns - regions->covered_from_ns;
    regions->covered_from_ns = time_ns;
}

static void start(Regions *regions, guint place, int64_t time_ns)
{
    GpuEventRow *row = &region_at(regions, place)->row;
    const GpuEventRow *parent = parent_of(regions, place);
    region_at(regions, place)->awaits_batch = false;
    gpu_number_row(regions->title, STREAM_GPU_EVENTS, &row->event);
    row->event.span = (Span){regions->lane, time_ns, 0};
    row->event.depth = parent ? parent->event.depth + 1 : 0;
    row->parent_id = parent ? parent->event.id : 0;
    row->work_id = regions->work ? regions->work->event.id : 0;
    row->row = rows_take(&regions->rows, parent ? parent->row + 1 : 0, time_ns, INT64_MAX);
}

static void end(Regions *regions, guint place, int64_t time_ns, bool truncated)
{
    GpuEventRow *row = &region_at(regions, place)->row;
    EventRow *event = &row->event;
    if (event->id) {
        event->span.duration_ns = MAX(time_ns - event->span.start_ns, 0);
        event->truncated = truncated;
        regions->rows.free_ns[row->row] = span_end_ns(&event->span);
        GpuEventRow *parent = parent_of(regions, place);
        if (parent && parent->event.id == row->parent_id)
            parent->event.children_ns += event->span.duration_ns;
        writer_add(regions->title->builder->writer, STREAM_GPU_EVENTS, row);
    }
    g_free((Blob *)event->more_arguments);
    g_array_remove_index(regions->open, place);
}

/* Returns its place. */
static guint open_region(Regions *regions, Mark *mark, GpuEventKind kind)
{
    OpenRegion region = {
        .row = {.event = {.site_id = mark->site_id,
                          .first_argument = mark->first_argument,
                          .more_arguments = g_steal_pointer(&mark->more_arguments)},
                .kind = kind},
        .awaits_batch = kind == GPU_EVENT_QUEUE_LABEL};
    g_array_append_val(regions->open, region);
    return regions->open->len - 1;
}

static void add_instant(Regions *regions, Mark *mark, GpuEventKind kind, int64_t time_ns)
{
    guint place = open_region(regions, mark, kind);
    start(regions, place, time_ns);
    end(regions, place, time_ns, false);
}

/* Returns false if it is too deep, and so is dropped with its end. */
static bool begin(Regions *regions, Mark *mark, GpuEventKind kind)
{
    bool fits = regions->open->len < OPEN_LIMIT && regions->dropped_counts[kind] == 0;
    if (fits)
        open_region(regions, mark, kind);
    else
        regions->dropped_counts[kind]++;
    return fits;
}

/* The place of the region that an end of this kind closes, or -1. It may have begun before the
 * capture did. */
static int find_innermost(Regions *regions, GpuEventKind kind)
{
    if (regions->dropped_counts[kind] > 0) {
        regions->dropped_counts[kind]--;
        return -1;
    }
    int place = (int)regions->open->len - 1;
    while (place >= 0 && region_at(regions, place)->row.kind != kind)
        place--;
    return place;
}

void regions_enter(Regions *regions, GpuWorkRow *work)
{
    regions->work = work;
    regions->covered_from_ns = work->event.span.start_ns;
    for (guint place = 0; place < regions->open->len; place++) {
        if (region_at(regions, place)->awaits_batch)
            start(regions, place, work->event.span.start_ns);
    }
}

void regions_leave(Regions *regions)
{
    int64_t end_ns = span_end_ns(&regions->work->event.span);
    count_coverage(regions, end_ns);
    regions->latest_ns = MAX(regions->latest_ns, end_ns);
    regions->work = NULL;
}

void regions_mark(Regions *regions, Mark *mark, int64_t time_ns)
{
    const Span *batch = &regions->work->event.span;
    bool is_pass = mark->kind == GPU_MARK_PASS_BEGIN || mark->kind == GPU_MARK_PASS_END;
    GpuEventKind kind = is_pass ? GPU_EVENT_RENDER_PASS : GPU_EVENT_LABEL;
    count_coverage(regions, time_ns);
    if (mark->kind == GPU_MARK_END || mark->kind == GPU_MARK_PASS_END) {
        int place = find_innermost(regions, kind);
        if (place >= 0)
            end(regions, place, time_ns ? time_ns : span_end_ns(batch), !time_ns);
    } else if (mark->kind == GPU_MARK_INSTANT && time_ns) {
        add_instant(regions, mark, GPU_EVENT_MARKER, time_ns);
    } else if (mark->kind != GPU_MARK_INSTANT && begin(regions, mark, kind) && time_ns) {
        start(regions, regions->open->len - 1, time_ns);
    } else {
        tally_loss(&regions->title->lost, batch->start_ns);
    }
}

void regions_mark_queue(Regions *regions, Mark *mark, bool is_present, int64_t time_ns)
{
    time_ns = MAX(time_ns, regions->latest_ns);
    if (mark->kind == GPU_MARK_INSTANT) {
        add_instant(regions, mark, is_present ? GPU_EVENT_PRESENT : GPU_EVENT_MARKER, time_ns);
    } else if (mark->kind == GPU_MARK_BEGIN) {
        begin(regions, mark, GPU_EVENT_QUEUE_LABEL);
    } else if (mark->kind == GPU_MARK_END) {
        int place = find_innermost(regions, GPU_EVENT_QUEUE_LABEL);
        if (place >= 0 && region_at(regions, place)->awaits_batch)
            start(regions, place, time_ns);
        if (place >= 0)
            end(regions, place, regions->latest_ns, false);
    }
}

void regions_finish(Regions *regions)
{
    while (regions->open->len > 0)
        end(regions, regions->open->len - 1, regions->latest_ns, true);
    g_array_unref(regions->open);
}
