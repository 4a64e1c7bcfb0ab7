/* Turns switches, wakes and samples into rows.
 *
 *     running -- preempted --> ready -- switched in --> running
 *     running -- blocked --> waiting -- woken --> ready
 *
 * Where wakes are not reported, a thread waits until it is switched in. */
#pragma once

#include "builder/tasks.h"

/* Starts a state, and ends the one before. `state` has its time, state, core and reasons. */
void schedule_enter(Builder *builder, Thread *thread, const ThreadStateRow *state);

/* `wake` has a time and the waker's fields. */
void schedule_wake(Builder *builder, Thread *thread, const ThreadStateRow *wake);

/* Drops the open state, whose end was lost. */
void schedule_forget(Thread *thread);

void schedule_end(Builder *builder, Thread *thread, int64_t time_ns, bool truncated);
void schedule_note_unfinished(Builder *builder, Thread *thread);
void schedule_sample(Builder *builder, Thread *thread, int64_t time_ns, int cpu, int64_t stack_id);
