/* The passes that make a Workload, in the order in which workload_new runs them. */
#pragma once

#include "analysis/predict/workload/workload.h"

/* The most rows that a workload reads, which bounds its memory. */
#define WORKLOAD_STATE_LIMIT 5000000
#define WORKLOAD_EVENT_LIMIT 10000000

/* Returns its index. Pointers to actors do not outlast this. */
int workload_add_actor(Workload *workload, int64_t lane_id);

/* threads.c: the title's threads, and those that they wait for, with their samples. */
bool workload_read_threads(Workload *workload, GError **error);

/* links.c: the GPU's queues, and the edges that the capture states: submits, fences, flows and
 * fibers. */
void workload_read_links(Workload *workload);

/* scopes.c */
bool workload_read_scopes(Workload *workload, const GPtrArray *patterns, GError **error);

/* polls.c: the sleeps that are one wait for another thread. */
void workload_find_polls(Workload *workload);

/* clocks.c: which waits keep a deadline, and which their length. */
void workload_find_clocks(Workload *workload);

/* lock_order.c: which waits for locks are an order between threads, and which are chance. */
void workload_order_locks(Workload *workload);

/* spins.c: the waits in which a thread kept its core. */
void workload_find_spins(Workload *workload);

/* joins.c: the waits that did not block. It takes an array of Job, like the next. */
void workload_find_joins(Workload *workload, GArray *jobs);

/* job_sharing.c: the threads that take their jobs from one queue. */
void workload_find_job_sharing(Workload *workload, const GArray *jobs);
