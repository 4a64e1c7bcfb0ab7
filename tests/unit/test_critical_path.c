/* A wait for the GPU, followed through two queues and back to a thread. In milliseconds:
 *
 *     Main       0 [ Frame: runs | waits for the fence                   ] 100
 *     Loader     0 [ runs              ] 30, then submits Upload
 *     Transfer                          32 [ Upload ] 50
 *     Graphics                                       50 [ Draw: Shadows 55..95 ] 98
 *     Compute    0 [ Decoy                                                 ] 100
 */
#include <fcntl.h>
#include <unistd.h>

#include "analysis/query/view.h"
#include "base/duration.h"
#include "store/streams/rows_gpu.h"
#include "store/write/event_lane.h"
#include "support/unit.h"

enum {
    MAIN = 1,
    LOADER
};
enum {
    GRAPHICS = 1,
    TRANSFER,
    COMPUTE
};
enum {
    FRAME = 1,
    UPLOAD,
    DRAW,
    SHADOWS,
    DECOY
};

static int64_t at(int time_ms)
{
    return SECOND_NS + time_ms * MILLISECOND_NS;
}

static Span span_of(int64_t lane, int from_ms, int to_ms)
{
    return (Span){lane, at(from_ms), at(to_ms) - at(from_ms)};
}

static void add_work(Writer *writer, int site, Span span, int submitter, int submit_ms)
{
    writer_add(writer, STREAM_GPU_WORK,
               &(GpuWorkRow){{.span = span, .id = site, .site_id = site},
                             submitter,
                             span.start_ns - at(submit_ms),
                             1});
}

static void add_names(Writer *writer)
{
    static const char *const sites[] = {"Frame", "Upload", "Draw", "Shadows", "Decoy"};
    static const char *const queues[] = {"Graphics", "Transfer", "Compute"};
    writer_add(writer, STREAM_PROCESSES, &(ProcessRow){.id = 1, .pid = 7, .is_title = 1});
    writer_add(writer, STREAM_THREADS, &(ThreadRow){.id = MAIN, .process_id = 1, .name = "Main"});
    writer_add(writer, STREAM_THREADS,
               &(ThreadRow){.id = LOADER, .process_id = 1, .name = "Loader"});
    for (int id = FRAME; id <= DECOY; id++)
        writer_add(writer, STREAM_SITES, &(SiteRow){.id = id, .format = sites[id - 1]});
    for (int id = GRAPHICS; id <= COMPUTE; id++)
        writer_add(writer, STREAM_GPU_QUEUES,
                   &(GpuQueueRow){.id = id, .process_id = 1, .name = queues[id - 1]});
}

static Capture *write_capture(void)
{
    g_autofree char *path = scratch_path();
    int file = open(path, O_RDWR);
    g_autoptr(Writer) writer = writer_new(file);
    add_names(writer);
    EventLane *lane = event_lane_new(writer, MAIN);
    event_lane_begin(lane, at(0), 0, FRAME, 0, NULL);
    event_lane_end(lane, at(100), 0, false);
    event_lane_finish(lane, 0, 0);
    writer_add(writer, STREAM_THREAD_STATES, &(ThreadStateRow){.span = span_of(MAIN, 0, 10)});
    writer_add(writer, STREAM_THREAD_STATES,
               &(ThreadStateRow){.span = span_of(MAIN, 10, 100), .state = THREAD_WAITING});
    writer_add(writer, STREAM_THREAD_STATES, &(ThreadStateRow){.span = span_of(LOADER, 0, 40)});
    add_work(writer, UPLOAD, span_of(TRANSFER, 32, 50), LOADER, 30);
    add_work(writer, DRAW, span_of(GRAPHICS, 50, 98), MAIN, 9);
    add_work(writer, DECOY, span_of(COMPUTE, 0, 100), MAIN, 0);
    writer_add(
        writer, STREAM_GPU_EVENTS,
        &(GpuEventRow){.event = {.span = span_of(GRAPHICS, 55, 95), .id = 1, .site_id = SHADOWS}});
    writer_add(writer, STREAM_LINKS,
               &(LinkRow){.span = span_of(1, 50, 50),
                          .id = 1,
                          .kind = LINK_FENCE,
                          .from_event_id = UPLOAD,
                          .to_event_id = DRAW});
    writer_add(writer, STREAM_LINKS,
               &(LinkRow){.span = span_of(1, 98, 100),
                          .id = 2,
                          .kind = LINK_FENCE,
                          .from_event_id = DRAW,
                          .to_lane_id = MAIN,
                          .wait_ns = at(100) - at(10)});
    assert_true(writer_close(writer, NULL));
    close(file);
    return capture_open(path, NULL);
}

static void a_fence_leads_through_queues_to_the_submitter(void **state G_GNUC_UNUSED)
{
    g_autoptr(Capture) capture = write_capture();
    g_autoptr(Table) table = view_run(view_find("explain", NULL), capture, NULL, NULL, NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int row = 0; row < table->row_count; row++)
        g_string_append_printf(lines, "%*s%ld %s\n", table_depth(table, row), "",
                               table_cell(table, row, "duration").integer / MILLISECOND_NS,
                               table_cell(table, row, "what").text);
    assert_string_equal(lines->str, "100 Frame\n"
                                    " 90 waiting for the GPU\n"
                                    "  40 running Shadows on Graphics\n"
                                    "  20 idle, until Loader gave it the work\n"
                                    "   20 running\n"
                                    "  18 running Upload on Transfer\n"
                                    "  8 running Draw on Graphics\n"
                                    "  4 in the driver, between one piece of work and the next\n"
                                    " 10 running\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fence_leads_through_queues_to_the_submitter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
