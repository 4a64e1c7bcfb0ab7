#include "arch/processor.h"

#include <cpuid.h>
#include <glib.h>
#include <stdbool.h>

#define INTEL_TLB_LEAF 0x18
#define AMD_TLB_LEAF 0x80000006
#define AMD_ZEN_5_FAMILY 0x1a

static CacheShape intel_tlb(void)
{
    CacheShape largest = {0};
    unsigned a, b, c, d;
    for (unsigned part = 0, last = 0;
         part <= last && __get_cpuid_count(INTEL_TLB_LEAF, part, &a, &b, &c, &d); part++) {
        last = part ? last : MIN(a, 32);
        unsigned type = d & 31;
        bool holds_small_data_pages = b & 1 && (type == 1 || type == 3);
        CacheShape shape = {(int64_t)(b >> 16) * c, b >> 16};
        if (holds_small_data_pages && shape.size > largest.size)
            largest = shape;
    }
    return largest;
}

static CacheShape amd_tlb(void)
{
    static const uint8_t way_counts[16] = {0, 1, 2, 3, 4, 6, 8, 0, 16, 0, 32, 48, 64, 96, 128};
    unsigned a, b, c, d;
    /* A flag says so too, but hypervisors hide it. */
    bool counts_in_32s =
        __get_cpuid(1, &a, &b, &c, &d) && (a >> 8 & 15) + (a >> 20 & 255) >= AMD_ZEN_5_FAMILY;
    if (!__get_cpuid(AMD_TLB_LEAF, &a, &b, &c, &d))
        return (CacheShape){0};
    return (CacheShape){(b >> 16 & 0xfff) * (counts_in_32s ? 32 : 1), way_counts[b >> 28]};
}

/* The kernel is asked, since libc's answer is for the whole package on some processors. */
static char *cache_fact(int index, const char *name)
{
    g_autofree char *path =
        g_strdup_printf("/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static int64_t cache_number(int index, const char *name)
{
    g_autofree char *text = cache_fact(index, name);
    return g_ascii_strtoll(text, NULL, 10);
}

CacheShape processor_cache_shape(CacheLevel level)
{
    CacheShape shape = {0};
    if (level == CACHE_TLB)
        return (shape = intel_tlb()).size ? shape : amd_tlb();
    for (int64_t index = 0, depth; (depth = cache_number(index, "level")); index++) {
        g_autofree char *type = cache_fact(index, "type");
        bool fits = level == CACHE_LLC  ? depth >= 2
                    : level == CACHE_L2 ? depth == 2
                                        : depth == 1 && (type[0] == 'I') == (level == CACHE_L1I);
        if (fits)
            shape = (CacheShape){cache_number(index, "size") * 1024,
                                 cache_number(index, "ways_of_associativity")};
    }
    return shape;
}
