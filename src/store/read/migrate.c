#include "store/read/migrate.h"

#include "store/read/catalog.h"
#include "store/read/lanes.h"

/* The id of one end of a fence link, which was a queue or else a thread. */
static int64_t end_lane_id(int64_t queue_id, int64_t thread_id)
{
    return queue_id ? lane_id_of(STREAM_GPU_QUEUES, queue_id) : thread_id;
}

static LinkRow link_of_fence(const FenceLinkRow *old)
{
    return (LinkRow){.span = old->span,
                     .id = old->id,
                     .kind = LINK_FENCE,
                     .from_lane_id = end_lane_id(old->signal_queue_id, old->signal_thread_id),
                     .from_event_id = old->signal_work_id,
                     .to_lane_id = end_lane_id(old->wake_queue_id, old->wake_thread_id),
                     .to_event_id = old->wake_work_id,
                     .wait_ns = old->wait_ns,
                     .fence_kind = old->fence_kind,
                     .handle = old->handle,
                     .value = old->value,
                     .name = old->name};
}

static void migrate_stream(Capture *capture, StreamKind kind)
{
    const Schema *schema = schema_of(STREAM_LINKS);
    g_auto(RowBuffer) links = {.width = schema->width};
    Selection all = selection_of_all(kind);
    g_autoptr(Scan) scan = scan_new(capture, &all);
    for (const Span *row; (row = scan_next(scan));) {
        LinkRow link =
            kind == STREAM_FENCE_LINKS
                ? link_of_fence((const FenceLinkRow *)row)
                : gpu_submit_link(
                      (const GpuWorkRow *)row,
                      capture_lane(capture, lane_id_of(STREAM_GPU_QUEUES, row->lane)).process_id);
        row_buffer_add(&links, schema->codings, &link);
        if (links.count == CHUNK_ROWS)
            catalog_add_rows(capture_catalog(capture), STREAM_LINKS, &links);
    }
    catalog_add_rows(capture_catalog(capture), STREAM_LINKS, &links);
}

void migrate_plan(Capture *capture)
{
    Catalog *catalog = capture_catalog(capture);
    int64_t *count = &catalog->streams[STREAM_LINKS].row_count;
    catalog->lacks_links = *count == 0;
    if (catalog->lacks_links)
        *count = capture_row_count(capture, STREAM_GPU_WORK) +
                 capture_row_count(capture, STREAM_FENCE_LINKS);
}

void migrate_links(Capture *capture)
{
    Catalog *catalog = capture_catalog(capture);
    if (!catalog->lacks_links)
        return;
    catalog->lacks_links = false;
    catalog->streams[STREAM_LINKS].row_count = 0;
    migrate_stream(capture, STREAM_GPU_WORK);
    migrate_stream(capture, STREAM_FENCE_LINKS);
}
