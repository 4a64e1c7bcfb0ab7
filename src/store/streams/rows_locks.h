/* The waits for each lock, and its holds. rows.h has the locks, and the rules for all rows. */
#pragma once

#include "store/streams/rows.h"

// clang-format off
typedef enum LockMode {
    LOCK_EXCLUSIVE,
    LOCK_SHARED /* with other readers */
} LockMode;

#define LOCK_HOLD_FIELDS(X) \
    X(ID_OF(THREADS), thread_id, "The holder") \
    X(ENUM("exclusive", "shared"), mode, "") \
    X(ID_OF(STACKS), stack_id, "Of a hold that is short and uncontended, only the calling function") \
    X(INTEGER, slot, "The row of the lane in which the hold is drawn") \
    X(FLAG, truncated, "1 if the capture ended first", .clip = CLIP_SETS)
TIMED_STREAM(LOCK_HOLDS, 65, "lock_holds", LockHoldRow, LOCK_HOLD_FIELDS, .lanes = STREAM_LOCKS,
    .is_shown = true, .label = "thread_id", .label_ending = " holds", .track = "slot",
    .things = "holds of locks", .cure = "record with --locks")

typedef enum LockWaitSource {
    LOCK_WAIT_OF_FUTEX, /* one sleep in the kernel, which thread_states has too */
    LOCK_WAIT_OF_HOOK   /* a whole call, with its spinning and all of its sleeps */
} LockWaitSource;

/* A wait has one row, from a hook if there is one. Only locks proper have rows. */
#define LOCK_WAIT_FIELDS(X) \
    X(ID_OF(THREADS), thread_id, "The waiter") \
    X(ID_OF(STACKS), stack_id, "The waiter's") \
    X(ID_OF(THREADS), holder_thread_id, "As the wait began; NULL if that is not known") \
    X(ID_OF(THREADS), waker_thread_id, "Whose unlock ended a sleep on the futex") \
    X(ID_OF(STACKS), waker_stack_id, "At that unlock") \
    X(ENUM("futex", "hook"), source, "One sleep in the kernel, or a whole call") \
    X(INTEGER, slot, "The row of the lane in which the wait is drawn") \
    X(FLAG, truncated, "1 if the capture ended first", .clip = CLIP_SETS)
TIMED_STREAM(LOCK_WAITS, 66, "lock_waits", LockWaitRow, LOCK_WAIT_FIELDS, .lanes = STREAM_LOCKS,
    .is_shown = true, .label = "thread_id", .label_ending = " waits", .track = "slot",
    .things = "waits for locks",
    .cure = "either no thread slept on one, or it needs BPF access or --locks to see that")
// clang-format on

/* Whether threads hold it, as they do not a condition. */
static inline bool lock_kind_is_held(int64_t kind)
{
    return kind >= LOCK_MUTEX && kind <= LOCK_PLAIN;
}
