/* A batch, from its submit until nothing refers to it any more. */
#pragma once

#include "record/gpu/state.h"

/* Submitted, then done, then stored; or abandoned at any point before it is stored. */
typedef enum WorkState {
    WORK_SUBMITTED,
    WORK_DONE,
    WORK_STORED,
    WORK_ABANDONED
} WorkState;

/* Counted with g_rc_box_acquire. */
typedef struct Work {
    WorkState state;
    GpuWorkRow row; /* its span and its id are set as it is stored */
    uint64_t serial;
    ClockPair begin; /* with the time of the submit */
    ClockPair end;   /* with the time when it was seen to be done */
    GArray *marks;   /* of Mark; this and the next two may be NULL */
    GArray *waits;   /* of fences.c's */
    GArray *wakes;
} Work;

/* The arrays are empty by the time that the last reference goes. */
static inline void work_unref(Work *work)
{
    if (work)
        g_rc_box_release(work);
}

static inline Work *work_ref(Work *work)
{
    return work ? g_rc_box_acquire(work) : NULL;
}

/* Who signalled a fence or a semaphore: a batch, or a thread, or neither if that is unknown. */
typedef struct Signal {
    Work *work;
    int64_t thread_id;
    int64_t time_ns; /* of a thread's */
    uint64_t value;
    int64_t woken_thread_id; /* the last that was linked to it, so that a poll links once */
} Signal;

static inline void signal_set(Signal *signal, Signal value)
{
    Work *earlier = signal->work;
    *signal = value;
    work_ref(signal->work);
    work_unref(earlier);
}
