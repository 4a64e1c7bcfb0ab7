/* Tells what a thread that sleeps on a futex waits for: the kind of thing, which one, and who holds
 * it. The functions on its stack say most; where they have no names, glibc's layouts do. */
#pragma once

#include "builder/tasks.h"
#include "protocol/futex.h"

Futexes *futexes_new(Builder *builder);
void futexes_free(Futexes *futexes);

/* Sets the fields of `wait` that describe its lock. The wait has its stack id; `snapshot`, of that
 * stack, may be NULL. Call it before the wait is given to schedule_enter. */
void futexes_identify(Futexes *futexes, Thread *thread, const struct FutexCall *call,
                      const StackSnapshot *snapshot, ThreadStateRow *wait);
