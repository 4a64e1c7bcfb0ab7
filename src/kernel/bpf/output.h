/* The rings, and the state that the kernel programs share. */
#pragma once

#include "kernel/bpf/kernel_types.h"
#include "protocol/kernel.h"

/* Set by the helper before loading. */
const volatile __u32 ring_count = 1;
const volatile __u32 ring_bytes = PAGE_BYTES;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct KernelControl));
} control_map SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, KERNEL_RING_LIMIT);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} rings SEC(".maps");

/* NULL unless a recording is under way. */
static __always_inline struct KernelControl *recording_control(void)
{
    __u32 zero = 0;
    struct KernelControl *control = bpf_map_lookup_elem(&control_map, &zero);
    return control && control->recording ? control : NULL;
}

static __always_inline void *core_ring(void)
{
    __u32 number = bpf_get_smp_processor_id() % ring_count;
    return bpf_map_lookup_elem(&rings, &number);
}

static __always_inline struct KernelRecord new_record(enum KernelRecordType type)
{
    return (struct KernelRecord){.time_ns = bpf_ktime_get_ns(),
                                 .type = type,
                                 .cpu = bpf_get_smp_processor_id(),
                                 .system_call = -1};
}

static __always_inline void count_loss(struct KernelControl *control, enum KernelLossKind kind)
{
    struct KernelLoss *loss = &control->losses[kind];
    loss->last_ns = bpf_ktime_get_ns();
    if (!loss->first_ns)
        loss->first_ns = loss->last_ns;
    __sync_fetch_and_add(&loss->count, 1);
}

/* The recorder drains on a timer: a wake from the kernel would cost more than the record. */
static __always_inline bool send(struct KernelControl *control, enum KernelLossKind kind,
                                 void *record, __u64 size_bytes)
{
    void *ring = core_ring();
    if (ring && bpf_ringbuf_output(ring, record, size_bytes, BPF_RB_NO_WAKEUP) == 0)
        return true;
    count_loss(control, kind);
    return false;
}
