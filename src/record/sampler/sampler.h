/* Without BPF, looks at the title from outside. With no access to the kernel at all, that gives
 * samples, states and the stacks of waits. With perf events, it adds only those stacks. */
#pragma once

#include "record/session.h"

/* The running time that one sample stands for. */
int64_t sampler_period_ns(const RecordOptions *options);

/* Whether a capture with these options has the sampler, and whether that takes samples. */
bool sampler_is_wanted(const Session *session);
bool sampler_takes_samples(const Session *session);
