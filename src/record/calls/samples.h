/* Tells from the capture's samples and switches how the title's time divides between the hooks and
 * each hooked function's own code. A clock cannot, for a call that is about as short as a hook. */
#pragma once

#include "record/calls/context.h"
#include "symbols/unwind/redirects.h"

typedef struct HookSamples HookSamples;

/* The arguments must outlive it. */
HookSamples *hook_samples_new(HooksContext *context, Redirects *redirects);
void hook_samples_free(HookSamples *samples);

/* As hooks_reader_add_function. */
void hook_samples_add_function(HookSamples *samples, AddressRange range, uint32_t number,
                               int64_t time_ns);

/* The time before `time_ns` will not be asked for. */
void hook_samples_forget(HookSamples *samples, int64_t time_ns);

/* Whether the hooks have taken so much of some stretch that they distort the title's times. */
bool hook_samples_show_heavy_cost(const HookSamples *samples);

/* Of the stacks whose innermost hooked function has that hook. */
typedef struct SampledFunction {
    uint32_t number;
    int64_t own_ns;       /* running or waiting, outside the hooks */
    int64_t hook_wait_ns; /* off its core, inside a hook of this function or of a callee */
} SampledFunction;

typedef struct SampledTimes {
    int64_t period_ns;
    int64_t hook_ns;       /* running in hooks, but for the probe's pauses */
    GHashTable *functions; /* of SampledFunction, by number */
} SampledTimes;

/* Up to `until_ns`. Returns NULL if too few samples fell in hooks to tell anything. */
SampledTimes *hook_samples_sum(const HookSamples *samples, int64_t until_ns);
void sampled_times_free(SampledTimes *times);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampledTimes, sampled_times_free)
