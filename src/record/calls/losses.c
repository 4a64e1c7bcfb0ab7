#include "record/calls/losses.h"

#include <errno.h>

const char *hooks_loss_source(ProbeLoss loss)
{
    static const char *const sources[PROBE_LOSS_COUNT] = {
        [PROBE_LOSS_RING] = "calls",
        [PROBE_LOSS_MEMORY] = "calls without memory",
        [PROBE_LOSS_THREAD_SLOT] = "calls of excess threads",
        [PROBE_LOSS_DEPTH] = "deep calls",
        [PROBE_LOSS_LANDING] = "calls from excess places",
        [PROBE_LOSS_CLOCK] = "calls without a clock",
        [PROBE_LOSS_SIGNAL] = "calls in signal handlers"};
    return sources[loss];
}

static void warn_of_memory(const HooksContext *context)
{
    static const char *const causes[PROBE_REFUSAL_COUNT] = {
        [PROBE_REFUSAL_NONE] = "it was at its largest, or the recorder was stopped; use --exclude",
        [PROBE_REFUSAL_ADDRESS_SPACE] =
            "the title is near its limit of address space; raise its \"ulimit -v\"",
        [PROBE_REFUSAL_SANDBOX] = "the title's seccomp filter might have killed it for that; use "
                                  "--exclude, or run it without its sandbox",
        [PROBE_REFUSAL_KERNEL] = "the kernel refused; if the title locks its memory, raise its "
                                 "\"ulimit -l\""};
    const ProbeMemory *shared = context->memory->shared;
    const char *effect = context->memory->form == PROBE_TREE
                             ? "some calls lack their paths or their histograms, or are lost"
                             : "the title may have waited longer, or lost calls";
    builder_warn(context->session->builder, "%s, since the memory for calls could not grow: %s",
                 effect, causes[SHARED(shared->refusal) % PROBE_REFUSAL_COUNT]);
}

static void warn_of_counters(const HooksContext *context, int failure)
{
    if (failure == EPERM && SHARED(context->memory->shared->is_sandboxed))
        builder_unavailable(
            context->session->builder, FEATURE_COUNTERS,
            "counters are missing, since the title installed a seccomp filter that might "
            "have killed it for reading them; run it without its sandbox");
    else if (failure == ETIME)
        builder_unavailable(
            context->session->builder, FEATURE_COUNTERS,
            "counters are missing, since they did not count all the time that a thread ran; on a "
            "hybrid processor use generic names such as cycles, or keep the title on one class "
            "of core with taskset");
    else
        builder_unavailable(
            context->session->builder, FEATURE_COUNTERS,
            "counters are missing, since a thread of the title could not open or read "
            "them (%s); check its \"ulimit -n\" and \"-l\", and that no other profiler is "
            "counting",
            g_strerror(failure));
}

void hooks_losses_warn(const HooksContext *context, PathLosses losses)
{
    const ProbeMemory *shared = context->memory->shared;
    if (SHARED(shared->was_cramped))
        warn_of_memory(context);
    if (losses.pathless_calls)
        builder_warn(context->session->builder,
                     "the title took more call paths than there was room for, so %ld calls are "
                     "listed under their direct callers only, and their inclusive times lack most "
                     "callees; use --exclude or a shorter --duration",
                     losses.pathless_calls);
    if (losses.callerless_calls)
        builder_warn(context->session->builder,
                     "%ld calls are listed without their callers, for lack of room; use --exclude "
                     "or a shorter --duration",
                     losses.callerless_calls);
    int failure = (int)(SHARED(shared->counter_errno) % 256);
    if (failure)
        warn_of_counters(context, failure);
}
