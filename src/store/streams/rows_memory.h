/* The rows of a title's memory. rows.h has the rules for all rows. */
#pragma once

#include "store/streams/rows.h"

static inline void allocation_clip(void *row, int64_t head_ns, int64_t tail_ns);

// clang-format off
typedef enum AllocationFlags {
    ALLOCATION_NOT_FREED = 1, /* its span ends with the capture */
    /* It goes on from an earlier row: what a partial munmap left, or what a failed realloc kept. */
    ALLOCATION_REMAINDER = 2
} AllocationFlags;

/* Its counters belong to no process. The metadata has three more, under the keys below. */
#define ALLOCATOR_FIELDS(X) \
    X(DELTA(ID("allocator")), id, "") \
    X(ID_OF(COUNTER_NAMES), use_counter_id, "Bytes, with the exact peak of each millisecond") \
    X(ID_OF(COUNTER_NAMES), rate_counter_id, "Allocations a second") \
    X(TEXT, name, "'heap', 'virtual' or 'custom 7'")
DICTIONARY_STREAM(ALLOCATORS, 49, "allocators", AllocatorRow, ALLOCATOR_FIELDS)

/* A block from its allocation to its free, on the lane of the thread that allocated it. No two
 * allocations or frees have the same time. Any chunk may hold a block that is very old, so a scan
 * in order would hold all chunks at once. */
#define ALLOCATION_FIELDS(X) \
    X(ID_OF(ALLOCATORS), allocator_id, "") \
    X(DELTA(ADDRESS), address, "In the title") \
    X(BYTES, size_bytes, "Bytes asked for; whole pages for a mapping") \
    X(ID_OF(STACKS), stack_id, "") \
    X(INTEGER, flags, "") \
    X(INTEGER, metadata, "As a custom allocator gave it; else 0")
TIMED_STREAM(ALLOCATIONS, 48, "allocations", AllocationRow, ALLOCATION_FIELDS,
    .lanes = STREAM_THREADS, .is_unordered = true, .clip = allocation_clip, .things = "allocations",
    .cure = "record with --memory")

static inline void allocation_clip(void *row, int64_t head_ns, int64_t tail_ns)
{
    ((AllocationRow *)row)->flags |=
        (head_ns ? ALLOCATION_REMAINDER : 0) | (tail_ns ? ALLOCATION_NOT_FREED : 0);
}

#define RESIDENT_COUNTER_KEY "resident_counter_id"
#define FAULTS_COUNTER_KEY "faults_counter_id"
#define MAJOR_FAULTS_COUNTER_KEY "major_faults_counter_id"
// clang-format on
