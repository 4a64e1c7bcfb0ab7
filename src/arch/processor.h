/* The caches of the processor that this runs on. */
#pragma once

#include <stdint.h>

#define CACHE_LINE_BYTES 64

typedef enum CacheLevel {
    CACHE_L1I,
    CACHE_L1D,
    CACHE_L2,
    CACHE_LLC,
    CACHE_TLB, /* the last level of it for data, with small pages */
    CACHE_LEVEL_COUNT
} CacheLevel;

#define CACHE_LEVEL_NAMES                                                                          \
    {                                                                                              \
        "l1i", "l1d", "l2", "llc", "tlb"                                                           \
    }

typedef struct CacheShape {
    int64_t size; /* in bytes; for the TLB, in entries */
    int64_t way_count;
} CacheShape;

/* Either field is 0 if the processor does not say. */
CacheShape processor_cache_shape(CacheLevel level);
