/* One level of the cache model: sets of lines, each of which evicts its least recently used. */
#pragma once

#include "analysis/query/filter.h"
#include "arch/abi.h"
#include "arch/processor.h"

#define LINE_SHIFT 6
#define PAGE_SHIFT __builtin_ctz(PAGE_BYTES)

// clang-format off
#define GEOMETRY_PARAMETERS \
    {"l1i", PARAMETER_TEXT, "SIZE,WAYS of the L1 instruction cache, such as 32K,8"}, \
    {"l1d", PARAMETER_TEXT, "SIZE,WAYS of the L1 data cache"}, \
    {"l2", PARAMETER_TEXT, "SIZE,WAYS of the L2 cache"}, \
    {"llc", PARAMETER_TEXT, "SIZE,WAYS of the last-level cache"}, \
    {"tlb", PARAMETER_TEXT, "ENTRIES,WAYS of the data TLB"}
// clang-format on

typedef struct Geometry {
    CacheShape of[CACHE_LEVEL_COUNT];
} Geometry;

/* From the filter's options; else from the recording machine; else a common size. */
bool geometry_read(const Filter *filter, Geometry *geometry, GError **error);

/* "32 KiB, 8 ways", "1,536 entries, 12 ways". */
const char *geometry_label(const Filter *filter, const Geometry *geometry, CacheLevel level);

typedef struct Cache {
    /* In each set the most recent is first. An entry is a line's number plus one, and below that
     * eight bits that say which of the set's places it has, which never changes while it stays. */
    uint64_t *entries;
    uint64_t set_count;
    uint64_t set_mask; /* 0 unless the count is a power of two */
    uint64_t way_count;
} Cache;

void cache_init(Cache *cache, const Geometry *geometry, CacheLevel level);
void cache_clear(Cache *cache);

/* Brings a line, or a page, in. Returns whether it was there; `place` tells it from all others. */
static inline bool cache_touch(const Cache *cache, uint64_t line, size_t *place)
{
    uint64_t set = G_LIKELY(cache->set_mask) ? line & cache->set_mask : line % cache->set_count;
    uint64_t first = set * cache->way_count, tag = (line + 1) << 8;
    uint64_t *entries = cache->entries + first, entry = entries[0];
    if (G_LIKELY((entry ^ tag) < 256)) {
        *place = first + (uint8_t)entry;
        return true;
    }
    for (size_t way = 1; way < cache->way_count && (entry ^ tag) >= 256; way++) {
        uint64_t older = entries[way];
        entries[way] = entry;
        entry = older;
    }
    entries[0] = tag | (uint8_t)entry;
    *place = first + (uint8_t)entry;
    return (entry ^ tag) < 256;
}
