/* A *job* is what a worker does from being woken, by its *owner*, until it is idle again. */
#pragma once

#include "analysis/predict/workload/workload.h"

typedef struct Job {
    Moment fork; /* at which the owner woke the worker */
    Moment end;
    int fork_path;
    int64_t next_fork_ns; /* when the owner woke the worker again, or made the next; 0 if never */
    const Wait *join;     /* in which the owner blocked until the worker woke it; or NULL */
    bool is_indirect;     /* the owner woke another worker, which woke this one */
    bool is_birth;
    bool ends_at_barrier;
    struct JobKind *kind;
} Job;

/* Also marks the threads that go on until they are told to exit. */
GArray *jobs_new(Workload *workload);

static inline bool wait_is_handover(const Wait *wait)
{
    return wait_is_for_thread(wait) && wait->reason != REASON_KERNEL &&
           wait->rules[READING_LIKELY] == WAIT_UNTIL_WAKE;
}

static inline bool wait_is_idle(const Wait *wait)
{
    switch (wait->reason) {
    case REASON_CONDITION:
    case REASON_SEMAPHORE:
    case REASON_FUTEX:
    case REASON_POLL:
        return true;
    default:
        return wait_is_handover(wait) || wait->rules[READING_LIKELY] == WAIT_UNTIL_TICK;
    }
}

static inline bool wait_is_for_exit(const Wait *wait)
{
    return wait->reason == REASON_JOIN || wait->reason == REASON_CHILD;
}
