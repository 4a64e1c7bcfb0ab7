/* Predictions for made-up titles. Times are in milliseconds. */
#include <math.h>

#include "base/duration.h"
#include "support/prediction.h"

static void serial_frame(Schedule *schedule, int number)
{
    work(schedule, MAIN, SIMULATE, 4);
    work(schedule, MAIN, DRAW, number == 30 ? 22 : 2);
}

TEST(a_function_or_an_event_saves_its_share)
{
    g_autoptr(Capture) capture = title_of(serial_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=50%", MEDIAN, 4);
    ASSERT_PREDICTS(capture, "faster SIMULATE = 4x", MEDIAN, 3);
    ASSERT_PREDICTS(capture, "faster simulate=50%\ndraw=100%", MEDIAN, 2);
    ASSERT_PREDICTS(capture, "faster simulate=50%\nevent:Frame=50%", MEDIAN, 2);
    ASSERT_PREDICTS(capture, "faster function:dr*=50%", MAX_ROW, 15);
    ASSERT_PREDICTS(capture, "faster simulate=50%;whole-run 1", MEAN, FRAME_COUNT * 4 + 20);
    ASSERT_PREDICTS(capture, "faster simulate=50%;event SIMULATE", MEAN, 2);
    assert_says(capture, "prediction", "faster simulate=50%", "This is a prediction");
    assert_says(capture, "prediction", "faster simulate=50%", "the gain would be 63%");
}

TEST(bad_questions_get_the_cause)
{
    g_autoptr(Capture) capture = title_of(serial_frame, 2);
    assert_says(capture, "prediction", "faster simulaet=50%", "did you mean simulate?");
    assert_says(capture, "prediction", "faster event:DRWA=50%", "did you mean DRAW?");
    assert_says(capture, "prediction", "without-lock g_wrold", "did you mean g_world?");
    assert_says(capture, "prediction", "faster stream=50%", "No thread was seen running in stream");
    static const char *const values[] = {"draw",      "draw=50", "draw=101%", "draw=-5%",
                                         "draw=nan%", "draw=0x", "=5%"};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        g_autofree char *words = g_strconcat("faster ", values[i], NULL);
        assert_says(capture, "prediction", words, "from 0% to 100%");
    }
}

static void fork_join_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    start_job(schedule, WORKER, 8);
    work(schedule, MAIN, SIMULATE, 6);
    join_job(schedule, WORKER);
    work(schedule, MAIN, DRAW, 2);
}

TEST(a_gain_stops_where_another_thread_takes_over)
{
    g_autoptr(Capture) capture = title_of(fork_join_frame, 2);
    ASSERT_PREDICTS(capture, "faster stream=10%", MEAN, 9.2);
    ASSERT_PREDICTS(capture, "faster stream=90%", MEAN, 8);
    ASSERT_PREDICTS(capture, "faster simulate=90%", MEAN, 10);
    ASSERT_PREDICTS(capture, "cores 1", MEAN, 16);
    assert_says(capture, "prediction", "faster stream=90%", "Past 25%");
    assert_says(capture, "prediction", "faster simulate=90%",
                "gains nothing: the frame waits for stream on Worker");
}

TEST(the_ranking_is_by_gain_and_names_what_gains_nothing)
{
    g_autoptr(Capture) capture = title_of(fork_join_frame, 2);
    g_autoptr(Table) table = ask(capture, "speedups", "match function", NULL);
    g_autoptr(GString) rows = g_string_new(NULL);
    for (int row = 0; row < table->row_count; row++)
        g_string_append_printf(rows, "%s %.0f, ", table_cell(table, row, "name").text,
                               table_cell(table, row, "gain").real);
    assert_string_equal(rows->str, "stream 20, draw 10, simulate 0, ");
    assert_says(capture, "speedups", "", "nothing to gain: simulate.");
}

/* Moves `draw` into the library that records allocations. */
static void recorded_frame(Schedule *schedule, int number)
{
    if (number == 0) {
        writer_add(schedule->writer, STREAM_MODULES,
                   &(ModuleRow){.id = 3, .path = "/usr/libexec/tickscope/libtickscope-memory.so"});
        writer_add(schedule->writer, STREAM_FRAMES, &(FrameRow){DRAW, 3, DRAW, DRAW});
    }
    serial_frame(schedule, number);
}

TEST(the_ranking_leaves_the_recorders_code_out)
{
    g_autoptr(Capture) capture = title_of(recorded_frame, 2);
    g_autoptr(Table) table = ask(capture, "speedups", "match function", NULL);
    assert_int_equal(table->row_count, 1);
    assert_string_equal(table_cell(table, 0, "name").text, "simulate");
}

/* Two workers share one core. */
static void crowded_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    start_job(schedule, WORKER, 4);
    wait_until(schedule, OTHER, schedule->now_ms[MAIN], FOR_THREAD(MAIN));
    lack_core(schedule, OTHER, 4);
    work(schedule, OTHER, UPDATE, 3);
    join_job(schedule, OTHER);
    work(schedule, MAIN, DRAW, 2);
}

TEST(work_on_a_shared_core_delays_all_and_more_cores_help)
{
    g_autoptr(Capture) capture = title_of(crowded_frame, 1);
    ASSERT_PREDICTS(capture, "faster stream=50%", MEAN, 7);
    ASSERT_PREDICTS(capture, "cores 2", MEAN, 6);
}

static void hidden_join_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    start_job(schedule, WORKER, 4);
    work(schedule, MAIN, SIMULATE, 5);
    work(schedule, MAIN, DRAW, 2);
}

TEST(a_join_that_never_blocked_limits_the_gain_and_the_range_spans_both)
{
    g_autoptr(Capture) capture = title_of(hidden_join_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=80%", MEAN, 6);
    ASSERT_PREDICTS(capture, "faster draw=50%", MEAN, 6);
    assert_true(predicted_ms(capture, "faster simulate=80%", MEAN, "low") <= 3);
    assert_true(predicted_ms(capture, "faster simulate=80%", MEAN, "high") < 6.5);
    assert_says(capture, "prediction", "faster simulate=80%",
                "Past 20%, the frame waits for stream on Worker");
}

static void late_join_frame(Schedule *schedule, int number)
{
    start_job(schedule, WORKER, number % 20 == 10 ? 7 : 3);
    work(schedule, MAIN, SIMULATE, 4);
    work(schedule, MAIN, UPDATE, 2);
    join_job(schedule, WORKER);
    work(schedule, MAIN, DRAW, 2);
}

TEST(the_few_frames_that_blocked_say_where_the_join_is)
{
    g_autoptr(Capture) capture = title_of(late_join_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=100%", MEDIAN, 5);
}

/* Each job takes nearly four frames, and nobody waits for it. */
static void background_frame(Schedule *schedule, int number)
{
    if (number % 4 == 0)
        start_job(schedule, WORKER, 15);
    work(schedule, MAIN, SIMULATE, 4);
}

TEST(work_that_spans_frames_is_off_the_path)
{
    g_autoptr(Capture) capture = title_of(background_frame, 2);
    ASSERT_PREDICTS(capture, "faster stream=50%", MEAN, 4);
    ASSERT_PREDICTS(capture, "faster simulate=50%", MEDIAN, 2);
}

static void pipeline_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    work(schedule, MAIN, SIMULATE, 5);
    start_job(schedule, WORKER, 4);
    work(schedule, MAIN, DRAW, 1);
}

TEST(a_stage_does_not_outrun_the_next)
{
    g_autoptr(Capture) capture = title_of(pipeline_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=20%", MEDIAN, 5);
    ASSERT_PREDICTS(capture, "faster simulate=100%", MEDIAN, 4);
}

/* The worker runs far ahead, and only its flows tie it to the frames. */
static void flow_frame(Schedule *schedule, int number)
{
    work(schedule, WORKER, STREAM, 4);
    work(schedule, MAIN, SIMULATE, 6);
    int64_t out_ns = schedule_ns(schedule->now_ms[WORKER]);
    writer_add(schedule->writer, STREAM_LINKS,
               &(LinkRow){.span = {1, out_ns, schedule_ns(schedule->now_ms[MAIN]) - out_ns},
                          .id = number + 1,
                          .kind = LINK_FLOW,
                          .from_lane_id = WORKER,
                          .to_lane_id = MAIN});
}

TEST(a_consumer_does_not_outrun_its_flows)
{
    g_autoptr(Capture) capture = title_of(flow_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=50%", MEAN, 4);
}

/* The fence has always been signalled when the frame asks for it. */
static void gpu_frame(Schedule *schedule, int number)
{
    if (number == 0)
        writer_add(schedule->writer, STREAM_GPU_QUEUES,
                   &(GpuQueueRow){.id = 1, .process_id = 1, .name = "Graphics"});
    work(schedule, MAIN, DRAW, 1);
    Span batch = {1, schedule_ns(schedule->now_ms[MAIN]), 4 * MILLISECOND_NS};
    writer_add(schedule->writer, STREAM_GPU_WORK,
               &(GpuWorkRow){{.span = batch, .id = number + 1}, MAIN, 0, 1});
    work(schedule, MAIN, SIMULATE, 5);
    writer_add(schedule->writer, STREAM_LINKS,
               &(LinkRow){.span = {1, span_end_ns(&batch), MILLISECOND_NS},
                          .id = number + 1,
                          .kind = LINK_FENCE,
                          .from_lane_id = lane_id_of(STREAM_GPU_QUEUES, 1),
                          .to_lane_id = MAIN,
                          .wait_ns = 1});
}

TEST(the_gpu_takes_over)
{
    g_autoptr(Capture) capture = title_of(gpu_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=80%", MEAN, 5);
    assert_says(capture, "prediction", "faster simulate=80%",
                "Past 20%, the frame waits for the GPU's queue Graphics");
}

/* Every fourth frame misses a refresh. */
static void display_frame(Schedule *schedule, int number)
{
    work(schedule, MAIN, SIMULATE, number % 4 == 3 ? 14 : 5 + number % 4);
    wait_until(schedule, MAIN, 10 * ceil(schedule->now_ms[MAIN] / 10), FOR_TIMER);
}

TEST(the_display_keeps_its_ticks)
{
    g_autoptr(Capture) capture = title_of(display_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=20%", MEAN, 12.5);
    ASSERT_PREDICTS(capture, "faster simulate=50%", MEAN, 10);
    ASSERT_PREDICTS(capture, "faster simulate=50%", MAX_ROW, 10);
    assert_says(capture, "prediction", "faster simulate=50%", "ticks every 10.0 ms");
}

/* A frame that is over its time does not sleep. */
static void limited_frame(Schedule *schedule, int number)
{
    double deadline_ms = schedule->now_ms[MAIN] + 10;
    work(schedule, MAIN, SIMULATE, number % 4 == 3 ? 14 : 5 + number % 4);
    if (schedule->now_ms[MAIN] < deadline_ms)
        wait_until(schedule, MAIN, deadline_ms, FOR_TIMER);
}

TEST(a_frame_that_ran_past_its_limiter_would_sleep)
{
    g_autoptr(Capture) capture = title_of(limited_frame, 2);
    assert_float_equal(predicted_ms(capture, "faster simulate=50%", MEAN, "after"), 10, 0.2);
}

static void sleepy_frame(Schedule *schedule, int number)
{
    work(schedule, MAIN, SIMULATE, 5 + number % 3);
    wait_until(schedule, MAIN, schedule->now_ms[MAIN] + 3, FOR_TIMER);
    work(schedule, MAIN, DRAW, 1);
    wait_until(schedule, MAIN, schedule->now_ms[MAIN] + 2,
               (ThreadStateRow){.wait_flags = WAIT_FOR_DISK});
}

TEST(a_fixed_sleep_and_the_disk_keep_their_lengths)
{
    g_autoptr(Capture) capture = title_of(sleepy_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=50%", MEAN, 9);
}

/* Both threads update under the lock, the worker first. */
static void lock_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    wait_until(schedule, WORKER, schedule->now_ms[MAIN], FOR_THREAD(MAIN));
    work(schedule, WORKER, UPDATE, 6);
    work(schedule, MAIN, SIMULATE, 2);
    wait_until(schedule, MAIN, schedule->now_ms[WORKER], FOR_LOCK(WORKER));
    work(schedule, MAIN, UPDATE, 6);
}

TEST(a_lock_is_kept_in_order_or_taken_away)
{
    g_autoptr(Capture) capture = title_of(lock_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=100%", MEAN, 12);
    ASSERT_PREDICTS(capture, "faster update=50%", MEAN, 6);
    ASSERT_PREDICTS(capture, "without-lock g_world", MEAN, 8);
    assert_says(capture, "prediction", "faster simulate=50%", "waits for the lock g_world");
    g_autoptr(Table) table = ask(capture, "speedups", "match g_world", NULL);
    assert_float_equal(table_cell(table, 0, "gain").real, 50, 0.1);
}

/* The worker goes on until it is told to stop, and is joined at once. */
TEST(a_run_does_not_wait_for_all_that_a_stopped_thread_did)
{
    Schedule schedule = schedule_start(2);
    for (int i = 0; i < FRAME_COUNT; i++) {
        work(&schedule, MAIN, SIMULATE, 10);
        work(&schedule, WORKER, STREAM, 5);
        wait_until(&schedule, WORKER, schedule.now_ms[WORKER] + 5, FOR_TIMER);
    }
    work(&schedule, WORKER, STREAM, 1);
    ThreadStateRow join = FOR_THREAD(WORKER);
    join.lock_kind = LOCK_JOIN;
    wait_until(&schedule, MAIN, schedule.now_ms[WORKER], join);
    g_autoptr(Capture) capture = schedule_finish(&schedule);
    ASSERT_PREDICTS(capture, "faster simulate=50%;whole-run 1", MEAN, FRAME_COUNT * 5 + 1);
}

static void spinning_frame(Schedule *schedule, int number)
{
    work(schedule, WORKER, STREAM, 6);
    work(schedule, MAIN, SIMULATE, 2);
    work(schedule, MAIN, SPIN, 4);
    if (number == 0)
        wait_until(schedule, OTHER, 1, FOR_TIMER);
}

TEST(spinning_gives_a_wide_range_and_the_reason)
{
    g_autoptr(Capture) capture = title_of(spinning_frame, 2);
    assert_says(capture, "prediction", "faster stream=50%", "spins for 33%");
    assert_true(predicted_ms(capture, "faster stream=50%", MEAN, "low") <= 3);
    assert_true(predicted_ms(capture, "faster simulate=50%", MEAN, "high") >= 6);
}

static Capture *damaged_title(ThreadStateRow wait, double gap_ms)
{
    Schedule schedule = schedule_start(2);
    for (int i = 0; i < FRAME_COUNT; i++) {
        work(&schedule, MAIN, SIMULATE, 4);
        wait_until(&schedule, MAIN, schedule.now_ms[MAIN] + 4, wait);
        schedule.now_ms[MAIN] += gap_ms;
    }
    if (!wait.waker_kind)
        writer_add_metadata(schedule.writer, "access", "perf");
    return schedule_finish(&schedule);
}

TEST(a_capture_without_wakers_or_with_gaps_is_refused_or_doubted)
{
    g_autoptr(Capture) blind = damaged_title((ThreadStateRow){0}, 0);
    g_autoptr(Capture) torn = damaged_title(FOR_TIMER, 8);
    g_autoptr(Capture) worn = damaged_title(FOR_TIMER, 0.5);
    assert_says(blind, "prediction", "faster simulate=50%", "needs to know who woke each thread");
    assert_says(torn, "speedups", "", "too many for a prediction");
    assert_says(worn, "prediction", "faster simulate=50%", "lost 6% of the threads' switches");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_or_an_event_saves_its_share),
        cmocka_unit_test(bad_questions_get_the_cause),
        cmocka_unit_test(a_gain_stops_where_another_thread_takes_over),
        cmocka_unit_test(the_ranking_is_by_gain_and_names_what_gains_nothing),
        cmocka_unit_test(the_ranking_leaves_the_recorders_code_out),
        cmocka_unit_test(work_on_a_shared_core_delays_all_and_more_cores_help),
        cmocka_unit_test(a_join_that_never_blocked_limits_the_gain_and_the_range_spans_both),
        cmocka_unit_test(the_few_frames_that_blocked_say_where_the_join_is),
        cmocka_unit_test(work_that_spans_frames_is_off_the_path),
        cmocka_unit_test(a_stage_does_not_outrun_the_next),
        cmocka_unit_test(a_consumer_does_not_outrun_its_flows),
        cmocka_unit_test(the_gpu_takes_over),
        cmocka_unit_test(the_display_keeps_its_ticks),
        cmocka_unit_test(a_frame_that_ran_past_its_limiter_would_sleep),
        cmocka_unit_test(a_fixed_sleep_and_the_disk_keep_their_lengths),
        cmocka_unit_test(a_lock_is_kept_in_order_or_taken_away),
        cmocka_unit_test(a_run_does_not_wait_for_all_that_a_stopped_thread_did),
        cmocka_unit_test(spinning_gives_a_wide_range_and_the_reason),
        cmocka_unit_test(a_capture_without_wakers_or_with_gaps_is_refused_or_doubted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
