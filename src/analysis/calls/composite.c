#include "analysis/calls/composite.h"

/* Few processors count the loads of the instruction cache, so its misses are set against
 * instructions. */
// clang-format off
const Composite composites[COMPOSITE_COUNT] = {
    {"ipc", "Instructions per cycle", COLUMN_REAL, {"instructions"}, {"cycles", "cpu-cycles"}},
    {"l1d_miss_rate", "L1 data misses", COLUMN_PERCENT, {"L1-dcache-load-misses"}, {"L1-dcache-loads"}},
    {"l1i_miss_rate", "L1 instruction misses", COLUMN_PERCENT, {"L1-icache-load-misses"}, {"instructions"}},
    {"llc_miss_rate", "Last-level cache misses", COLUMN_PERCENT, {"cache-misses"}, {"cache-references"}},
    {"dtlb_miss_rate", "Data TLB misses", COLUMN_PERCENT, {"dTLB-load-misses"}, {"dTLB-loads"}},
    {"branch_miss_rate", "Branch misses", COLUMN_PERCENT, {"branch-misses"}, {"branches", "branch-instructions"}},
};
// clang-format on

static int find_counter(const CallProfile *profile, const char *const names[2])
{
    for (int i = 0; i < profile->counter_count; i++) {
        g_autofree char *name = g_strdup(profile->counters[i]);
        if (g_str_has_suffix(name, ":u"))
            *strrchr(name, ':') = '\0';
        if (!g_ascii_strcasecmp(name, names[0]) ||
            (names[1] && !g_ascii_strcasecmp(name, names[1])))
            return i;
    }
    return -1;
}

bool composite_find_counters(const Composite *composite, const CallProfile *profile, int *above,
                             int *below)
{
    *above = find_counter(profile, composite->above);
    *below = find_counter(profile, composite->below);
    return *above >= 0 && *below >= 0;
}
