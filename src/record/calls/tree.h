/* Copies the tree in which a title adds up its own calls, at any time. */
#pragma once

#include "record/calls/thread.h"

typedef struct SharedTree SharedTree;

SharedTree *shared_tree_new(HooksContext *context);
void shared_tree_free(SharedTree *tree);

/* For a thread that died at `ticks`, before its thread slot is freed. Takes its early calls. */
void shared_tree_end_thread(SharedTree *tree, HookedThread *thread, uint64_t ticks);

/* With the time that the open calls of `threads` have had until `ticks`. */
Paths *shared_tree_copy(const SharedTree *tree, const GPtrArray *threads, uint64_t ticks);
