/* Turns readings of a thread's totals into its states. How long it ran, was ready and waited
 * between two readings is known; when it did so is known only if it changed state once. */
#pragma once

#include "builder/tasks.h"
#include "record/sampler/observation.h"

/* If the thread is waiting, `wait` has that wait's stack and reasons. */
void states_account(Builder *builder, Subject *subject, const Reading *reading,
                    const ThreadStateRow *wait);
