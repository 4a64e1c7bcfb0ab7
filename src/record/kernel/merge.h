/* Delivers the records of many kernel buffers in the order of their times, without copying them. */
#pragma once

#include "record/session.h"

#define MERGE_INPUT_EMPTY INT64_MAX

/* One buffer, whose own records are in order. Its owner embeds this as its first member. */
typedef struct MergeInput MergeInput;
struct MergeInput {
    int64_t (*peek)(MergeInput *input); /* the time of the next record, or MERGE_INPUT_EMPTY */
    void (*deliver)(MergeInput *input); /* handles and drops the record that was peeked at */
};

Merge *merge_new(void);
void merge_free(Merge *merge);
void merge_add(Merge *merge, MergeInput *input);
void merge_remove(Merge *merge, MergeInput *input);

/* Delivers records up to `until_ns`, but only some milliseconds' work of them. Returns the
 * watermark: the time up to which all have been delivered. */
int64_t merge_run(Merge *merge, int64_t until_ns);

/* Delivers all records up to `until_ns`. */
void merge_catch_up(Merge *merge, int64_t until_ns);

int64_t merge_delivered_count(const Merge *merge);
