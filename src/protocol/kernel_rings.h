/* How many BPF rings a machine gets, and of what size. */
#pragma once

#include <stdint.h>

#include "protocol/kernel.h"

/* A storm of switches fills a ring at about 1 GB a second, and the recorder drains on a timer. */
#define RING_LEAST_BYTES (4 << 20)
#define FEW_RINGS_BYTES (64 << 20) /* in all, on a machine with few cores */

static inline uint32_t kernel_ring_count(uint32_t core_count)
{
    return core_count < KERNEL_RING_LIMIT ? core_count : KERNEL_RING_LIMIT;
}

/* A power of two. */
static inline uint32_t kernel_ring_bytes(uint32_t ring_count)
{
    uint32_t ring_bytes = FEW_RINGS_BYTES / 2;
    while (ring_bytes > RING_LEAST_BYTES && (uint64_t)ring_bytes * ring_count > FEW_RINGS_BYTES)
        ring_bytes /= 2;
    return ring_bytes;
}
