/* The rows of a title's memory. rows.h has the rules for all rows. */
#pragma once

#include "store/streams/rows.h"

typedef enum AllocationFlags {
    ALLOCATION_NOT_FREED = 1, /* its span ends with the capture */
    /* It goes on from an earlier row: what a partial munmap left, or what a failed realloc kept. */
    ALLOCATION_REMAINDER = 2
} AllocationFlags;

/* A block from its allocation to its free, on the lane of the thread that allocated it. No two
 * allocations or frees have the same time. */
typedef struct AllocationRow {
    Span span;
    int64_t allocator_id;
    int64_t address;
    int64_t size_bytes;
    int64_t stack_id;
    int64_t flags;
    int64_t metadata; /* that a custom allocator gave */
} AllocationRow;

/* Its counters belong to no process. The metadata has three more, under the keys below. */
typedef struct AllocatorRow {
    int64_t id;
    int64_t use_counter_id;  /* in bytes, with the exact peak of each millisecond */
    int64_t rate_counter_id; /* in allocations a second */
    const char *name;        /* "heap", "virtual", "custom 7" */
} AllocatorRow;

#define RESIDENT_COUNTER_KEY "resident_counter_id"
#define FAULTS_COUNTER_KEY "faults_counter_id"
#define MAJOR_FAULTS_COUNTER_KEY "major_faults_counter_id"
