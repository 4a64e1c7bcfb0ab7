/* Finds the job that ended a wait: the event of a flow, or of a fiber, that the waker was in. */
#pragma once

#include "analysis/query/filter.h"

typedef struct Job {
    EventRow event;           /* without its further arguments */
    Span queued;              /* its flow, on the thread that took it; empty if it has none */
    int64_t source_thread_id; /* from which the flow went out */
} Job;

/* `wait` lies on the waiter's lane, and ends with the wake. Returns false if no job is known. */
bool job_find(Capture *capture, const Span *wait, int64_t waker_thread_id, Job *job);
