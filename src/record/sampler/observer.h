/* A thread that looks at the title's threads from outside, in rounds. It reads each one's totals
 * and the stack of each new wait from /proc, and stops each running one for a sample. */
#pragma once

#include "record/sampler/observation.h"

typedef struct ObserverOptions {
    int64_t period_ns; /* of samples; at least ROUND_NS */
    bool reports_all;  /* states, exits and mappings; otherwise only the waits' stacks */
    bool stops_threads;
    bool copies_waits;
    bool from_launch;
} ObserverOptions;

typedef struct Observer Observer;

Observer *observer_start(const ObserverOptions *options);

/* Adds a process, or changes whether its stacks are taken. It is dropped when it exits. */
void observer_watch(Observer *observer, pid_t pid, bool wants_stacks);

/* Moves what has been observed to the end of `queue`. Returns the time up to which all threads
 * have been looked at. */
int64_t observer_take(Observer *observer, GQueue *queue);

/* Lets go of the title, takes what is left, with an exit for each subject, and frees. An exit at
 * INT64_MAX is that of a thread which lives on. */
void observer_stop(Observer *observer, GQueue *queue);

void observation_free(Observation *observation);
