#include "analysis/timeline/lookup.h"

#include <string.h>

#include "base/duration.h"

#define FIRST_LOOK_BACK_NS MILLISECOND_NS
#define LOOK_BACK_LIMIT_NS (5 * SECOND_NS)
#define NARROWING_STEPS 16
#define FEW_ROWS 1024

/* Copies the selection's last row. Only for rows that hold no text. */
static bool copy_last(Capture *capture, const Selection *selection, void *row, size_t size_bytes)
{
    g_autoptr(Scan) scan = scan_new(capture, selection);
    bool found = false;
    for (const void *next; (next = scan_next(scan)); found = true)
        memcpy(row, next, size_bytes);
    return found;
}

bool lookup_state(Capture *capture, int64_t thread_id, int64_t time_ns, ThreadStateRow *state)
{
    Selection selection = selection_of_lane(STREAM_THREAD_STATES, &thread_id, time_ns, time_ns);
    return copy_last(capture, &selection, state, sizeof *state);
}

bool lookup_run(Capture *capture, int64_t core, int64_t time_ns, CoreRunRow *run)
{
    Selection selection = selection_of_lane(STREAM_CORE_RUNS, &core, time_ns, time_ns);
    return copy_last(capture, &selection, run, sizeof *run);
}

bool lookup_last(Capture *capture, int64_t thread_id, int64_t time_ns, ThreadState wanted,
                 ThreadStateRow *result)
{
    bool found = false;
    for (int64_t back_ns = FIRST_LOOK_BACK_NS; !found && back_ns < LOOK_BACK_LIMIT_NS;
         back_ns *= 8) {
        Selection selection =
            selection_of_lane(STREAM_THREAD_STATES, &thread_id, MAX(0, time_ns - back_ns), time_ns);
        g_autoptr(Scan) scan = scan_new(capture, &selection);
        for (const ThreadStateRow *state; (state = scan_next(scan));) {
            if (state->state == wanted &&
                (wanted == THREAD_RUNNING || span_end_ns(&state->span) <= time_ns)) {
                *result = *state;
                found = true;
            }
        }
    }
    return found;
}

typedef struct Latest {
    int64_t by_ns;
    Summary summary; /* its count is 0 until one is found */
} Latest;

static bool keep_latest(const Summary *summary, const void *longest G_GNUC_UNUSED, void *context)
{
    Latest *latest = context;
    if (summary->span.start_ns <= latest->by_ns &&
        (!latest->summary.count || summary->span.start_ns >= latest->summary.span.start_ns))
        latest->summary = *summary;
    return true;
}

bool lookup_counter(Capture *capture, int64_t counter_id, int64_t time_ns, CounterRow *counter)
{
    Selection selection = selection_of_lane(STREAM_COUNTERS, &counter_id,
                                            MIN(capture_start_ns(capture), time_ns), time_ns);
    /* Summaries narrow the range down to its last few rows. */
    for (int64_t width_ns = INT64_MAX; selection.to_ns - selection.from_ns < width_ns;) {
        width_ns = selection.to_ns - selection.from_ns;
        Latest latest = {.by_ns = selection.to_ns};
        scan_summaries(capture, &selection, MAX(1, width_ns / NARROWING_STEPS), keep_latest,
                       &latest);
        if (!latest.summary.count)
            return false;
        selection.from_ns = MAX(selection.from_ns, latest.summary.span.start_ns);
        selection.to_ns = MIN(selection.to_ns, span_end_ns(&latest.summary.span));
        if (latest.summary.count <= FEW_ROWS)
            break;
    }
    return copy_last(capture, &selection, counter, sizeof *counter);
}
