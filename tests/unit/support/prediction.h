/* Asks for predictions about the made-up titles of schedule.h. Times are in milliseconds. */
#pragma once

#include "analysis/query/view.h"
#include "support/schedule.h"
#include "support/unit.h"

#define FRAME_COUNT 60
#define TOLERANCE_MS 0.06

enum {
    MEAN,
    MEDIAN,
    P99,
    MAX_ROW
};

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

/* `words` has "NAME VALUE" for each option, with semicolons between. */
Table *ask(Capture *capture, const char *view, const char *words, GError **error);
double predicted_ms(Capture *capture, const char *words, int row, const char *key);

#define ASSERT_PREDICTS(capture, words, row, expected_ms)                                          \
    assert_float_equal(predicted_ms(capture, words, row, "after"), expected_ms, TOLERANCE_MS)

/* In the view's notes, or in its error. */
void assert_says(Capture *capture, const char *view, const char *words, const char *expected);

/* Writes FRAME_COUNT frames, and checks that a replay with no change gives them again. */
Capture *title_of(void (*frame)(Schedule *, int), int core_count);

/* The main thread wakes a thread, which streams for so long. */
void start_job(Schedule *schedule, int thread, double length_ms);

/* The main thread blocks, unless that thread is done. */
void join_job(Schedule *schedule, int thread);
