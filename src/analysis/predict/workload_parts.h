/* The passes that make a Workload, in the order in which workload_new runs them. */
#pragma once

#include "analysis/predict/workload.h"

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

/* clocks.c: which waits keep a deadline, and which their length. */
void workload_find_clocks(Workload *workload);

/* lock_order.c: which waits for locks are an order between threads, and which are chance. */
void workload_order_locks(Workload *workload);

/* joins.c: the waits that did not block. */
void workload_find_joins(Workload *workload);
