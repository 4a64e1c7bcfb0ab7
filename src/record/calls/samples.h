/* Measures what the hooks really cost, from the capture's samples that fall in their code. In a
 * large program that is several times their cost in a warm loop. */
#pragma once

#include "record/calls/context.h"
#include "symbols/unwind/redirects.h"

typedef struct HookSamples HookSamples;

/* The arguments must outlive it. */
HookSamples *hook_samples_new(HooksContext *context, Redirects *redirects);
void hook_samples_free(HookSamples *samples);

/* The samples before `time_ns` will not be asked for. */
void hook_samples_forget(HookSamples *samples, int64_t time_ns);

/* The time in hooks, but for the probe's pauses, between the last such time and `until_ns`. It is 0
 * if there are too few samples to tell. */
double hook_samples_time_ns(const HookSamples *samples, int64_t until_ns);
