/* What trimming leaves of the rows on a GPU's queue. */
#include <fcntl.h>

#include "store/read/scan.h"
#include "store/streams/rows_gpu.h"
#include "store/write/trim.h"
#include "store/write/writer.h"
#include "support/unit.h"

static void add_region(Writer *writer, GpuEventKind kind, int64_t depth, int64_t start_ns,
                       int64_t end_ns, int64_t children_ns)
{
    GpuEventRow row = {
        .event = {{1, start_ns, end_ns - start_ns}, start_ns, depth, .children_ns = children_ns},
        .kind = kind};
    writer_add(writer, STREAM_GPU_EVENTS, &row);
}

static int64_t first_children_ns(Capture *capture, StreamKind kind)
{
    Selection all = selection_of_all(kind);
    g_autoptr(Scan) scan = scan_new(capture, &all);
    const EventRow *row = scan_next(scan);
    assert_true(row && row->truncated);
    return row->children_ns;
}

static void a_cut_batch_and_a_cut_label_keep_the_children_that_are_left(G_GNUC_UNUSED void **state)
{
    g_autofree char *whole_path = scratch_path();
    g_autoptr(Writer) writer = writer_new(open(whole_path, O_WRONLY | O_CLOEXEC));
    writer_add(writer, STREAM_GPU_WORK,
               &(GpuWorkRow){.event = {{1, 100, 900}, 1, .children_ns = 700}});
    add_region(writer, GPU_EVENT_QUEUE_LABEL, 0, 100, 1000, 700);
    add_region(writer, GPU_EVENT_LABEL, 1, 110, 710, 100);
    add_region(writer, GPU_EVENT_RENDER_PASS, 2, 550, 650, 0);
    add_region(writer, GPU_EVENT_LABEL, 1, 850, 950, 0);
    assert_true(writer_close(writer, NULL));

    g_autoptr(Capture) whole = capture_open(whole_path, NULL);
    g_autofree char *path = scratch_path();
    assert_true(capture_trim(whole, 600, 900, open(path, O_WRONLY | O_CLOEXEC), NULL));
    g_autoptr(Capture) trimmed = capture_open(path, NULL);
    int64_t left_ns = (710 - 600) + (900 - 850);
    assert_int_equal(first_children_ns(trimmed, STREAM_GPU_WORK), left_ns);
    assert_int_equal(first_children_ns(trimmed, STREAM_GPU_EVENTS), left_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_batch_and_a_cut_label_keep_the_children_that_are_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
