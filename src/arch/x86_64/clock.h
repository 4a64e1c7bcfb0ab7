#pragma once

#include <stdint.h>

/* The time stamp counter. */
__attribute__((always_inline)) static inline uint64_t counter_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* `number` is one less than the `index` of a perf_event_mmap_page. */
#define READ_PERFORMANCE_COUNTER(number) __builtin_ia32_rdpmc(number)
