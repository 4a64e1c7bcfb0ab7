/* Delivers the records of many kernel buffers in the order of their times, without copying them. */
#pragma once

#include "record/session.h"

#define FEED_EMPTY INT64_MAX

/* One buffer, whose own records are in order. Its owner embeds this as its first member. */
typedef struct Feed Feed;
struct Feed {
    int64_t (*peek)(Feed *feed); /* the time of the next record, or FEED_EMPTY */
    void (*deliver)(Feed *feed); /* handles and drops the record that was peeked at */
};

Merge *merge_new(void);
void merge_free(Merge *merge);
void merge_add(Merge *merge, Feed *feed);
void merge_remove(Merge *merge, Feed *feed);

/* Delivers records up to `until_ns`, but only some milliseconds' work of them. Returns the
 * watermark: the time up to which all have been delivered. */
int64_t merge_run(Merge *merge, int64_t until_ns);

/* Delivers all records up to `until_ns`. */
void merge_catch_up(Merge *merge, int64_t until_ns);

int64_t merge_delivered_count(const Merge *merge);
