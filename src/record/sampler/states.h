/* Turns readings of a thread's totals into its states. How long it ran, was ready and waited
 * between two readings is known; when it did so is known only if it changed state once. */
#pragma once

#include "builder/tasks.h"
#include "record/sampler/observation.h"

/* The part of a thread's totals that its rows cover. */
typedef struct Account {
    int64_t until_ns; /* 0 before the first reading */
    int64_t running_ns;
    int64_t ready_ns;
    int64_t short_absence_ns; /* that a row of running holds, and that a later row is to show */
    int64_t wait_count;
    int64_t run_count;
    int64_t last_waiting_ns; /* of a thread that has been woken and has had no core yet; or 0 */
    bool is_waiting;
} Account;

/* What the loop keeps for each thread that the observer reports. */
typedef struct Subject {
    pid_t pid;
    pid_t tid;
    bool is_newborn;       /* all its time lies in the capture */
    StackHint hint;        /* as the observer has it */
    struct Thread *thread; /* counted; NULL until it is in the registry */
    Account account;
    int64_t sampled_ns;
} Subject;

/* If the thread is waiting, `wait` has that wait's stack and reasons. */
void states_account(Builder *builder, Subject *subject, const Reading *reading,
                    const ThreadStateRow *wait);
