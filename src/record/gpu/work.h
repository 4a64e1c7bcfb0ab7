/* A batch, from its submit until nothing refers to it any more; and the queue that runs it. */
#pragma once

#include "record/gpu/regions.h"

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

typedef struct Queue {
    GpuQueueRow row; /* without its text */
    uint64_t handle;
    Device *device;
    unsigned valid_bits; /* 0 if it is not timed */
    GQueue steps;        /* that are not stored yet */
    GList *running;      /* the first of them that may be a batch which is not done; or NULL */
    GArray *marks;       /* for the next batch that is done */
    Signal idle;         /* by its latest batch */
    Rows rows;
    Regions regions;
} Queue;
