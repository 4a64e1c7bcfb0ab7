#include "record/calls/samples.h"

#include "builder/stacks_watch.h"
#include "builder/tasks.h"

/* With fewer, their number says less about a hook's cost than the warm loop does. */
#define LEAST_SAMPLE_COUNT 100

struct HookSamples {
    HooksContext *context;
    Redirects *redirects;
    GArray *times; /* in a capture that listens for its window */
    int64_t count; /* in any other */
};

static void take_sample(void *watcher, int64_t time_ns, uint64_t pc)
{
    HookSamples *samples = watcher;
    const HooksMemory *memory = samples->context->memory;
    bool is_in_probe = pc >= memory->code_start && pc < memory->code_end;
    bool is_in_hook = is_in_probe ? pc >= memory->fast_code_start && pc < memory->fast_code_end
                                  : redirects_follow(samples->redirects, pc, false).pc != pc;
    if (is_in_hook && listens(samples->context->session->options))
        g_array_append_val(samples->times, time_ns);
    else
        samples->count += is_in_hook;
}

HookSamples *hook_samples_new(HooksContext *context, Redirects *redirects)
{
    HookSamples *samples = g_new(HookSamples, 1);
    *samples = (HookSamples){context, redirects, g_array_new(false, false, sizeof(int64_t)), 0};
    if (context->process->code)
        process_code_watch_samples(context->process->code, take_sample, samples);
    return samples;
}

void hook_samples_free(HookSamples *samples)
{
    if (samples->context->process->code)
        process_code_watch_samples(samples->context->process->code, NULL, NULL);
    g_array_unref(samples->times);
    g_free(samples);
}

static size_t count_before(const HookSamples *samples, int64_t time_ns)
{
    return PARTITION_POINT(i, samples->times->len,
                           g_array_index(samples->times, int64_t, i) < time_ns);
}

void hook_samples_forget(HookSamples *samples, int64_t time_ns)
{
    g_array_remove_range(samples->times, 0, count_before(samples, time_ns));
}

double hook_samples_time_ns(const HookSamples *samples, int64_t until_ns)
{
    int64_t count = samples->count + (int64_t)count_before(samples, until_ns);
    int64_t period_ns = sample_period_ns(samples->context->session->options);
    return count < LEAST_SAMPLE_COUNT ? 0 : (double)(count * period_ns);
}
