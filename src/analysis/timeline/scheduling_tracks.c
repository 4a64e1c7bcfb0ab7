/* The tracks of scheduling: a thread's states, with one row for each state, and a core's runs. */
#include <inttypes.h>

#include "analysis/query/label.h"
#include "analysis/scheduling/wait.h"
#include "analysis/timeline/tracks.h"

/* Finding where a thread waits reads its stack, so it is done only if the name can be seen. */
#define NAMED_WAIT_PIXELS 40

static bool add_state(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const ThreadStateRow *state = longest;
    if (state->state < THREAD_RUNNING || state->state > THREAD_WAITING)
        return true;
    Subject *subject =
        strip_add(track_strip(track, state->span.lane, state->state), summary, &state->span);
    if (subject) {
        subject->detail = state->state == THREAD_RUNNING ? state->cpu : state->stack_id;
        if (state->state == THREAD_WAITING && state->waker_kind == WAKER_THREAD)
            subject->thread_id = state->waker_thread_id;
    }
    return !filter_cancelled(track->filter);
}

static void describe_state(const Track *track, const Strip *strip, const Box *box, GString *name)
{
    static const char *const names[] = {"Running", "Ready", "Waiting"};
    g_string_append(name, names[strip->row]);
    if (box->count > 1)
        return;
    if (strip->row == THREAD_RUNNING && box->subject.detail >= 0)
        g_string_append_printf(name, " on core %" PRId64, box->subject.detail);
    if (strip->row == THREAD_WAITING &&
        box->end_ns - box->start_ns >= NAMED_WAIT_PIXELS * strip->resolution_ns) {
        const char *function = wait_function(track->filter, box->subject.detail, &(int64_t){0});
        if (function)
            g_string_append_printf(name, " in %s", function);
    }
}

static bool add_run(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const CoreRunRow *run = longest;
    Subject *subject = strip_add(track_strip(track, run->span.lane, 0), summary, &run->span);
    if (subject) {
        subject->thread_id = run->thread_id;
        subject->color = filter_has_process(track->filter, run->process_id)
                             ? (int64_t)((uint64_t)run->thread_id % PALETTE_SIZE)
                             : HIDDEN_COLOR;
    }
    return !filter_cancelled(track->filter);
}

static void describe_run(const Track *track, const Strip *strip G_GNUC_UNUSED, const Box *box,
                         GString *name)
{
    g_string_append(name, label_thread(track->filter, box->subject.thread_id));
}

const TrackKind states_track = {track_collect, describe_state, NULL, STREAM_THREAD_STATES,
                                add_state};
const TrackKind runs_track = {track_collect, describe_run, NULL, STREAM_CORE_RUNS, add_run};
