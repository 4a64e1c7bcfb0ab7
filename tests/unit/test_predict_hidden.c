/* Predictions for made-up titles whose captures hide what the threads wait for, or show waits that
 * another run would not have. Times are in milliseconds. */
#include <math.h>

#include "base/duration.h"
#include "store/streams/rows_frames.h"
#include "support/prediction.h"

static void assert_gains(Capture *capture, const char *words, const char *key, double percent)
{
    g_autoptr(Table) table = ask(capture, "prediction", words, NULL);
    assert_non_null(table);
    assert_float_equal(table_cell(table, MEAN, key).real, percent, 1);
}

static ThreadStateRow wait_of_kind(int waker, LockKind kind)
{
    ThreadStateRow wait = FOR_THREAD(waker);
    wait.lock_kind = kind;
    return wait;
}

/* In the first half, another program has one of the two cores, so the threads take turns. */
static void disturbed_frame(Schedule *schedule, int number)
{
    bool is_disturbed = number < FRAME_COUNT / 2;
    wait_until(schedule, WORKER, schedule->now_ms[MAIN], FOR_THREAD(MAIN));
    for (int turn = 0; turn < 4; turn++) {
        work(schedule, MAIN, SIMULATE, 1);
        if (is_disturbed) {
            lack_core(schedule, WORKER, 1);
            lack_core(schedule, MAIN, 1);
        }
        work(schedule, WORKER, STREAM, 1);
    }
    work(schedule, WORKER, STREAM, 4);
    join_job(schedule, WORKER);
    work(schedule, MAIN, DRAW, 2);
}

TEST(what_another_program_took_changes_the_range_and_not_the_gain)
{
    g_autoptr(Capture) capture = title_of(disturbed_frame, 2);
    assert_gains(capture, "faster stream=25%", "gain", 20);
    assert_gains(capture, "faster simulate=50%", "gain", 0);
    assert_gains(capture, "cores 1", "gain", -40);
    /* Beside that program, the mean frame would fall from 12 ms to 11, and alone it would be 10. */
    assert_true(predicted_ms(capture, "faster simulate=50%", MEAN, "low") <= 10);
    g_autoptr(Table) table = ask(capture, "prediction", "faster simulate=50%", NULL);
    assert_true(table_cell(table, MEAN, "most_gain").real >= 100.0 / 12);
    assert_says(capture, "prediction", "faster simulate=50%", "kept the threads from a core");
}

/* The scheduler wakes the worker on the main thread's core, and moves it 2 ms later. */
static void misplaced_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    wait_until(schedule, WORKER, schedule->now_ms[MAIN], FOR_THREAD(MAIN));
    lack_core(schedule, WORKER, 2);
    work(schedule, WORKER, STREAM, 6);
    work(schedule, MAIN, SIMULATE, 4);
    join_job(schedule, WORKER);
}

TEST(on_one_core_no_thread_is_woken_in_the_wrong_place)
{
    g_autoptr(Capture) capture = title_of(misplaced_frame, 2);
    assert_float_equal(predicted_ms(capture, "cores 1", MEAN, "after"), 10, 0.1);
}

TEST(the_join_at_the_exit_says_nothing_about_the_frames)
{
    Schedule schedule = schedule_start(2);
    for (int i = 0; i < FRAME_COUNT; i++) {
        frame_begin(&schedule);
        work(&schedule, MAIN, SIMULATE, 5);
        start_job(&schedule, WORKER, 3);
        frame_end(&schedule);
    }
    work(&schedule, MAIN, DRAW, 1);
    wait_until(&schedule, MAIN, schedule.now_ms[WORKER], wait_of_kind(WORKER, LOCK_JOIN));
    g_autoptr(Capture) capture = schedule_finish(&schedule);
    ASSERT_PREDICTS(capture, "faster simulate=80%", MEDIAN, 3);
}

/* Each frame takes a result and asks for another, and only the first has to wait. */
static void consumer_frame(Schedule *schedule, int number)
{
    if (number == 0) {
        work(schedule, WORKER, STREAM, 4);
        join_job(schedule, WORKER);
    }
    work(schedule, MAIN, POST, 0.001);
    start_job(schedule, WORKER, 4);
    work(schedule, MAIN, SIMULATE, 4);
    work(schedule, MAIN, DRAW, 2);
}

TEST(the_wait_for_the_first_result_tells_a_pipeline_from_a_join)
{
    g_autoptr(Capture) capture = title_of(consumer_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=90%", MEDIAN, 4);
}

/* The main thread is the last at the barrier, and does the same work before and after it. */
static void barrier_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    work(schedule, WORKER, STREAM, 4);
    work(schedule, MAIN, SIMULATE, 6);
    wait_until(schedule, WORKER, schedule->now_ms[MAIN], wait_of_kind(MAIN, LOCK_BARRIER));
}

TEST(a_barrier_holds_its_last_thread_too_in_every_reading)
{
    g_autoptr(Capture) capture = title_of(barrier_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=100%", MEAN, 4);
    assert_true(predicted_ms(capture, "faster simulate=100%", MEAN, "low") > 3.5);
}

/* One long job, and twelve short ones that go to whichever thread is free. */
static void pool_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    start_job(schedule, WORKER, 9.1);
    work(schedule, MAIN, UPDATE, 6);
    work(schedule, MAIN, STREAM, 3);
    join_job(schedule, WORKER);
    work(schedule, MAIN, DRAW, 2);
}

TEST(a_pool_hands_its_jobs_out_anew_but_cannot_split_one)
{
    g_autoptr(Capture) capture = title_of(pool_frame, 2);
    ASSERT_PREDICTS(capture, "faster update=100%", MEAN, 8.1);
    ASSERT_PREDICTS(capture, "faster stream=75%", MEAN, 8);
    assert_true(predicted_ms(capture, "faster update=100%", MEAN, "high") > 11);
}

/* The same work is split unevenly, and for good. */
static void partitioned_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    start_job(schedule, WORKER, 9);
    work(schedule, MAIN, UPDATE, 2);
    work(schedule, MAIN, STREAM, 3);
    join_job(schedule, WORKER);
}

TEST(threads_that_end_apart_keep_their_jobs)
{
    g_autoptr(Capture) capture = title_of(partitioned_frame, 2);
    ASSERT_PREDICTS(capture, "faster update=100%", MEAN, 9);
}

static void polling_frame(Schedule *schedule, int number)
{
    start_job(schedule, WORKER, 5.9 + number % 3);
    work(schedule, MAIN, SIMULATE, 2);
    while (schedule->now_ms[MAIN] < schedule->now_ms[WORKER]) {
        wait_until(schedule, MAIN, schedule->now_ms[MAIN] + 0.19, FOR_TIMER);
        work(schedule, MAIN, TAKE, 0.01);
    }
    work(schedule, MAIN, DRAW, 1);
}

TEST(sleeps_in_a_row_that_end_with_a_job_wait_for_it)
{
    g_autoptr(Capture) capture = title_of(polling_frame, 2);
    assert_float_equal(predicted_ms(capture, "faster stream=50%", MEAN, "after"), 4.55, 0.1);
    assert_gains(capture, "faster simulate=50%", "gain", 0);
}

static void spinning_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    start_job(schedule, WORKER, 6);
    work(schedule, MAIN, SIMULATE, 2);
    work(schedule, MAIN, SPIN, 4);
    work(schedule, MAIN, DRAW, 2);
}

TEST(a_spin_is_a_wait_for_the_thread_that_works)
{
    g_autoptr(Capture) capture = title_of(spinning_frame, 2);
    ASSERT_PREDICTS(capture, "faster stream=50%", MEAN, 5);
    ASSERT_PREDICTS(capture, "faster simulate=50%", MEAN, 8);
}

/* It sleeps for the whole milliseconds that are left of ten. The frames do not touch. */
TEST(a_limiter_is_known_by_the_frames_that_it_lets_run_over)
{
    Schedule schedule = schedule_start(2);
    for (int i = 0; i < FRAME_COUNT; i++) {
        work(&schedule, MAIN, POST, 0.001);
        frame_begin(&schedule);
        work(&schedule, MAIN, SIMULATE, i % 4 == 3 ? 14 : 7.1 + i % 4 * 0.3);
        if (i % 4 != 3)
            wait_until(&schedule, MAIN, schedule.now_ms[MAIN] + 3, FOR_TIMER);
        work(&schedule, MAIN, POST, 0.001);
        frame_end(&schedule);
    }
    g_autoptr(Capture) capture = schedule_finish(&schedule);
    assert_float_equal(predicted_ms(capture, "faster simulate=50%", MEAN, "after"), 10.5, 0.3);
}

static void rounding_frame(Schedule *schedule, int number)
{
    double work_ms = 5 + number * 7 % 20 / 10.0;
    work(schedule, MAIN, SIMULATE, work_ms);
    wait_until(schedule, MAIN, schedule->now_ms[MAIN] + 8 - floor(work_ms), FOR_TIMER);
}

TEST(a_limiter_that_counts_in_milliseconds_keeps_its_rate)
{
    g_autoptr(Capture) capture = title_of(rounding_frame, 2);
    assert_float_equal(predicted_ms(capture, "faster simulate=50%", MEAN, "after"), 8.45, 0.15);
}

/* At 120 Hz, nearly all frames take two refreshes, and a hitch three. */
static void slow_frame(Schedule *schedule, int number)
{
    double refresh_ms = 1000.0 / 120;
    work(schedule, MAIN, SIMULATE, number % 15 == 7 ? 19 : 10 + number % 3);
    wait_until(schedule, MAIN, refresh_ms * ceil(schedule->now_ms[MAIN] / refresh_ms), FOR_TIMER);
}

TEST(a_hitch_shows_a_display_that_is_twice_as_fast_as_the_frames)
{
    g_autoptr(Capture) capture = title_of(slow_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=50%", MEDIAN, 1000.0 / 120);
}

/* The worker slept as the capture began, so it has no state before its one job. */
static void late_worker_frame(Schedule *schedule, int number)
{
    if (number == FRAME_COUNT - 2) {
        schedule->now_ms[WORKER] = schedule->now_ms[MAIN];
        work(schedule, WORKER, STREAM, 4);
        join_job(schedule, WORKER);
    }
    work(schedule, MAIN, SIMULATE, 4);
}

TEST(a_thread_that_first_runs_late_holds_no_frame_back)
{
    g_autoptr(Capture) capture = title_of(late_worker_frame, 2);
    ASSERT_PREDICTS(capture, "faster simulate=50%", MAX_ROW, 6);
}

TEST(a_loop_that_waits_for_its_own_worker_is_predicted_as_a_whole_run)
{
    enum {
        TURN_SITE = LOOP + 2
    };
    Schedule schedule = schedule_start(2);
    schedule.has_no_events = true;
    writer_add(schedule.writer, STREAM_SITES,
               &(SiteRow){.id = TURN_SITE, .format = LOOP_TURN_FORMAT, .source = SITE_LOOP});
    for (int i = 0; i < FRAME_COUNT; i++) {
        Span turn = {MAIN, schedule_ns(schedule.now_ms[MAIN]), 2 * MILLISECOND_NS};
        writer_add(schedule.writer, STREAM_TITLE_FRAMES,
                   &(EventRow){.span = turn, .id = 1000 + i, .site_id = TURN_SITE, .depth = -1});
        work(&schedule, MAIN, DRAW, 2);
        start_job(&schedule, WORKER, 6);
        join_job(&schedule, WORKER);
    }
    g_autoptr(Capture) capture = schedule_finish(&schedule);
    ASSERT_PREDICTS(capture, "faster stream=50%;event Turn *", MEAN, 2);
    ASSERT_PREDICTS(capture, "faster stream=50%", MEAN, FRAME_COUNT * 5);
}

/* The holder needs 1 ms to wake the waiter, as it frees the lock. */
static void costly_lock_frame(Schedule *schedule, int number G_GNUC_UNUSED)
{
    start_job(schedule, WORKER, 5);
    work(schedule, WORKER, POST, 1);
    work(schedule, MAIN, SIMULATE, 1);
    wait_until(schedule, MAIN, schedule->now_ms[WORKER], FOR_LOCK(WORKER));
    work(schedule, WORKER, STREAM, 2);
    work(schedule, MAIN, UPDATE, 1);
    join_job(schedule, WORKER);
}

TEST(a_lock_that_is_taken_away_no_longer_costs_its_calls)
{
    g_autoptr(Capture) capture = title_of(costly_lock_frame, 2);
    ASSERT_PREDICTS(capture, "without-lock g_world", MEAN, 7);
}

/* The worker frees the lock at two places, and one of them is inside a job. */
static void queue_lock_frame(Schedule *schedule, int number)
{
    ThreadStateRow wait = FOR_LOCK(WORKER);
    wait.waker_stack_id = number % 2 ? STACK_OF(STREAM) : STACK_OF(POST);
    start_job(schedule, WORKER, 2);
    work(schedule, MAIN, SIMULATE, 1);
    wait_until(schedule, MAIN, schedule->now_ms[WORKER], wait);
    work(schedule, WORKER, STREAM, 8);
    join_job(schedule, WORKER);
}

TEST(a_function_that_frees_a_lock_is_not_all_under_it)
{
    g_autoptr(Capture) capture = title_of(queue_lock_frame, 2);
    g_autoptr(Table) table = ask(capture, "speedups", "match g_world", NULL);
    assert_true(table_cell(table, 0, "gain").real <= 10);
}

static void hitching_frame(Schedule *schedule, int number)
{
    lack_core(schedule, MAIN, number == 30 ? 50 : 0.001);
    work(schedule, MAIN, SIMULATE, 4);
}

TEST(the_range_of_the_slowest_frame_does_not_reach_below_the_medians)
{
    g_autoptr(Capture) capture = title_of(hitching_frame, 2);
    assert_true(predicted_ms(capture, "faster simulate=50%", MAX_ROW, "low") >=
                predicted_ms(capture, "faster simulate=50%", MEDIAN, "low"));
}

/* Another program takes half of each frame, and only one frame has an update. */
static void halved_frame(Schedule *schedule, int number)
{
    lack_core(schedule, MAIN, number == 30 ? 124 : 4);
    work(schedule, MAIN, SIMULATE, 4);
    if (number == 30)
        work(schedule, MAIN, UPDATE, 120);
}

TEST(a_frame_that_never_ran_the_function_gains_nothing)
{
    g_autoptr(Capture) capture = title_of(halved_frame, 2);
    ASSERT_PREDICTS(capture, "faster update=100%", MEDIAN, 8);
    ASSERT_PREDICTS(capture, "faster update=100%", MAX_ROW, 8);
    ASSERT_PREDICTS(capture, "faster update=50%", MAX_ROW, 128);
}

/* The other program starts later, and the one long frame waits for a lock. */
static void halved_lock_frame(Schedule *schedule, int number)
{
    lack_core(schedule, MAIN, number < FRAME_COUNT / 3 ? 0.001 : 4);
    work(schedule, MAIN, SIMULATE, 4);
    if (number != 30)
        return;
    wait_until(schedule, WORKER, schedule->now_ms[MAIN], FOR_TIMER);
    work(schedule, WORKER, UPDATE, 120);
    wait_until(schedule, MAIN, schedule->now_ms[WORKER], FOR_LOCK(WORKER));
    work(schedule, MAIN, DRAW, 1);
}

TEST(a_frame_that_never_waited_for_the_lock_gains_nothing)
{
    g_autoptr(Capture) capture = title_of(halved_lock_frame, 2);
    ASSERT_PREDICTS(capture, "without-lock g_world", MEDIAN, 8);
    assert_true(predicted_ms(capture, "without-lock g_world", MAX_ROW, "after") < 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_another_program_took_changes_the_range_and_not_the_gain),
        cmocka_unit_test(a_frame_that_never_ran_the_function_gains_nothing),
        cmocka_unit_test(a_frame_that_never_waited_for_the_lock_gains_nothing),
        cmocka_unit_test(on_one_core_no_thread_is_woken_in_the_wrong_place),
        cmocka_unit_test(the_join_at_the_exit_says_nothing_about_the_frames),
        cmocka_unit_test(the_wait_for_the_first_result_tells_a_pipeline_from_a_join),
        cmocka_unit_test(a_barrier_holds_its_last_thread_too_in_every_reading),
        cmocka_unit_test(a_pool_hands_its_jobs_out_anew_but_cannot_split_one),
        cmocka_unit_test(threads_that_end_apart_keep_their_jobs),
        cmocka_unit_test(sleeps_in_a_row_that_end_with_a_job_wait_for_it),
        cmocka_unit_test(a_spin_is_a_wait_for_the_thread_that_works),
        cmocka_unit_test(a_limiter_is_known_by_the_frames_that_it_lets_run_over),
        cmocka_unit_test(a_limiter_that_counts_in_milliseconds_keeps_its_rate),
        cmocka_unit_test(a_hitch_shows_a_display_that_is_twice_as_fast_as_the_frames),
        cmocka_unit_test(a_thread_that_first_runs_late_holds_no_frame_back),
        cmocka_unit_test(a_loop_that_waits_for_its_own_worker_is_predicted_as_a_whole_run),
        cmocka_unit_test(a_lock_that_is_taken_away_no_longer_costs_its_calls),
        cmocka_unit_test(a_function_that_frees_a_lock_is_not_all_under_it),
        cmocka_unit_test(the_range_of_the_slowest_frame_does_not_reach_below_the_medians)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
