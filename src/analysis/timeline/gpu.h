/* GPUs on the timeline: their tracks, and what Element Details says of them. */
#pragma once

#include "analysis/timeline/track.h"

/* A calm one, so that a batch's labels stand out under it. */
#define GPU_WORK_COLOR 0xff7d8aa5

/* Each takes a row of its stream. Besides parents, they add rows of these roles:
 *
 * "submit"           stands for the arrow from the submitting thread; its "peer" is in that thread
 * "submitted"        a batch that the element's thread submitted
 * "waits", "signals" a link that ends, or starts, at the element; its "peer" is the other end
 * "signaller", "waiter" the ends of a link
 *
 * A peer, if there is one, comes right after its row. A row that is an arrow has the lane ids
 * `from` and `to`.
 */
void element_describe_gpu_work(Table *table, const Filter *filter, const void *row);
void element_describe_gpu_event(Table *table, const Filter *filter, const void *row);
void element_describe_fence(Table *table, const Filter *filter, const void *row);
void element_describe_gpu_job(Table *table, const Filter *filter, const void *row);

/* Adds what a thread submitted, signalled and waited for during `span`, which is on its lane. */
void element_add_gpu_ties(Table *table, const Filter *filter, const Span *span, bool is_asleep);
