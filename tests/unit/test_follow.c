/* A capture that is read while it is written. */
#include <fcntl.h>
#include <unistd.h>

#include "base/duration.h"
#include "store/read/follow.h"
#include "store/read/scan.h"
#include "store/write/event_lane.h"
#include "support/unit.h"

#define START_NS SECOND_NS
#define STEP_NS MILLISECOND_NS
#define STEPS_PER_ROUND 500

/* One thread, whose endless event has a child in the first half of each step. The thread waits
 * in the second half. */
typedef struct Recording {
    char *path;
    int fd;
    Writer *writer;
    EventLane *lane;
    int64_t step_count;
} Recording;

static int64_t now_ns(const Recording *recording)
{
    return START_NS + recording->step_count * STEP_NS;
}

static Recording recording_start(void)
{
    Recording recording = {.path = scratch_path()};
    recording.fd = open(recording.path, O_RDWR | O_CLOEXEC);
    recording.writer = writer_new(recording.fd);
    writer_add_metadata(recording.writer, "start", "%ld", START_NS);
    recording.lane = event_lane_new(recording.writer, 1);
    event_lane_begin(recording.lane, START_NS, 0, 1, 0, NULL);
    assert_true(writer_checkpoint(recording.writer, NULL));
    return recording;
}

static void record_round(Recording *recording)
{
    for (int i = 0; i < STEPS_PER_ROUND; i++, recording->step_count++) {
        int64_t middle_ns = now_ns(recording) + STEP_NS / 2;
        event_lane_begin(recording->lane, now_ns(recording), 0, 2, 0, NULL);
        event_lane_end(recording->lane, middle_ns, 0, false);
        writer_add(recording->writer, STREAM_THREAD_STATES,
                   &(ThreadStateRow){{1, middle_ns, STEP_NS / 2}, .state = THREAD_WAITING});
    }
    g_autofree char *name = g_strdup_printf("after %ld", recording->step_count);
    writer_add(recording->writer, STREAM_THREADS, &(ThreadRow){.id = 1, .name = name});
    assert_true(writer_checkpoint_until(recording->writer, now_ns(recording), NULL));
}

static void recording_clear(Recording *recording)
{
    event_lane_finish(recording->lane, now_ns(recording), 0);
    writer_free(recording->writer);
    g_free(recording->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recording, recording_clear)

static void assert_holds(Capture *capture, int64_t step_count)
{
    assert_null(capture_damage(capture));
    assert_int_equal(capture_row_count(capture, STREAM_LOSSES), 0);
    assert_int_equal(capture_end_ns(capture), START_NS + step_count * STEP_NS);
    assert_int_equal(capture_row_count(capture, STREAM_EVENTS), step_count + 1);
    g_autofree char *name = g_strdup_printf("after %ld", step_count);
    assert_string_equal(capture_thread(capture, 1)->name, name);

    Selection all = selection_of_all(STREAM_EVENTS);
    g_autoptr(Scan) scan = scan_new(capture, &all);
    const EventRow *endless = scan_next(scan);
    assert_true(endless->truncated);
    assert_int_equal(endless->span.duration_ns, step_count * STEP_NS);
    assert_int_equal(endless->children_ns, step_count * STEP_NS / 2);
    assert_int_equal(endless->stall_ns, step_count * STEP_NS / 2);
    int64_t count = 0;
    while (scan_next(scan))
        count++;
    assert_int_equal(count, step_count);
}

static void each_checkpoint_is_seen_whole_with_its_open_event(G_GNUC_UNUSED void **state)
{
    g_auto(Recording) recording = recording_start();
    g_autoptr(Capture) capture = capture_follow(recording.path, NULL);
    assert_true(capture_is_growing(capture));
    /* Enough for two levels of summaries. Some checkpoints are passed over. */
    for (int round = 0; round < 70; round++) {
        record_round(&recording);
        if (round % 5 == 3)
            continue;
        assert_true(capture_catch_up(capture));
        assert_holds(capture, recording.step_count);
    }
    close(recording.fd);
    assert_false(capture_catch_up(capture));
    g_autoptr(Capture) abandoned = capture_follow(recording.path, NULL);
    assert_false(capture_is_growing(abandoned));
    assert_non_null(capture_damage(abandoned));
}

static void a_checkpoint_that_comes_byte_by_byte_counts_once_it_is_whole(G_GNUC_UNUSED void **state)
{
    g_auto(Recording) recording = recording_start();
    record_round(&recording);
    int64_t first_bytes = writer_size_bytes(recording.writer);
    record_round(&recording);
    g_autofree char *bytes = NULL;
    size_t size_bytes;
    assert_true(g_file_get_contents(recording.path, &bytes, &size_bytes, NULL));
    assert_int_equal(ftruncate(recording.fd, first_bytes), 0);

    g_autoptr(Capture) capture = capture_follow(recording.path, NULL);
    for (size_t at = first_bytes; at < size_bytes; at++) {
        assert_int_equal(capture_end_ns(capture), START_NS + STEPS_PER_ROUND * STEP_NS);
        assert_null(capture_damage(capture));
        assert_int_equal(pwrite(recording.fd, bytes + at, 1, at), 1);
        assert_true(capture_catch_up(capture));
    }
    assert_holds(capture, recording.step_count);
}

static int64_t bytes_read_so_far(void)
{
    g_autofree char *counts = NULL;
    if (!g_file_get_contents("/proc/self/io", &counts, NULL, NULL))
        skip();
    return g_ascii_strtoll(counts + strlen("rchar: "), NULL, 10);
}

static void catching_up_reads_no_more_late_than_early(G_GNUC_UNUSED void **state)
{
    g_auto(Recording) recording = recording_start();
    g_autoptr(Capture) capture = capture_follow(recording.path, NULL);
    int64_t read_bytes[4] = {0};
    for (int round = 0; round < 4 * 64; round++) {
        record_round(&recording);
        int64_t before_bytes = bytes_read_so_far();
        capture_catch_up(capture);
        assert_int_equal(capture_thread(capture, 1)->id, 1);
        read_bytes[round / 64] += bytes_read_so_far() - before_bytes;
    }
    assert_in_range(read_bytes[3], 1, read_bytes[0] * 5 / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_checkpoint_is_seen_whole_with_its_open_event),
        cmocka_unit_test(a_checkpoint_that_comes_byte_by_byte_counts_once_it_is_whole),
        cmocka_unit_test(catching_up_reads_no_more_late_than_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
