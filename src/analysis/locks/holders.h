/* Says who is known to have held a lock during a wait for it. */
#pragma once

#include "analysis/locks/lock.h"

typedef struct LockHolder {
    Span span;        /* the lane is the holder's thread; 0 while none is known */
    int64_t stack_id; /* of its hold, or of its unlock; or 0 */
} LockHolder;

static inline bool has_exact_holds(const Capture *capture)
{
    return capture_row_count(capture, STREAM_LOCK_HOLDS) > 0;
}

/* An array of LockHolders that cover the wait, in order. Of readers that hold a lock together, the
 * one that took it first counts. */
GArray *lock_holders_new(Capture *capture, const ThreadStateRow *wait);

/* A row of lock_waits, in the form that lock_holders_new takes. */
ThreadStateRow lock_wait_as_state(Capture *capture, const LockWaitRow *wait);

/* An array of ThreadStateRows, in order: the waits for spin locks that touch a span of a thread. */
GArray *lock_spins_new(Capture *capture, const Span *span);
