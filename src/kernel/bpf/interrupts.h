/* Follows what each core is really doing, so that a wake from an interrupt is not blamed on the
 * thread that it happened to interrupt. The kernel's own preempt count would tell, but programs can
 * reach it only on kernels built with all symbols. */
#pragma once

#include "kernel/bpf/output.h"

struct CoreContext {
    __u8 in_interrupt;
    __u8 in_timer;
    __u8 softirq_waker; /* a KernelWaker, while the core is in a soft interrupt */
    /* A packet to this machine is delivered in a soft interrupt that its sender raises and runs. */
    __u8 sending;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct CoreContext);
} core_contexts SEC(".maps");

static __always_inline struct CoreContext *core_context(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&core_contexts, &zero);
}

static __always_inline enum KernelWaker current_waker(struct task_struct *current)
{
    const struct CoreContext *core = core_context();
    if (core && core->in_timer)
        return KERNEL_BY_TIMER;
    if (!core || core->in_interrupt)
        return KERNEL_BY_INTERRUPT;
    if (core->softirq_waker)
        return core->softirq_waker;
    return current->pid ? KERNEL_BY_THREAD : KERNEL_BY_INTERRUPT;
}

#define ON_TRACEPOINT_SET(tracepoint, field, value)                                                \
    SEC("tp_btf/" #tracepoint) int on_##tracepoint(__attribute__((unused)) void *arguments)        \
    {                                                                                              \
        struct CoreContext *core = core_context();                                                 \
        if (core)                                                                                  \
            core->field = value;                                                                   \
        return 0;                                                                                  \
    }

ON_TRACEPOINT_SET(irq_handler_entry, in_interrupt, true)
ON_TRACEPOINT_SET(irq_handler_exit, in_interrupt, false)
ON_TRACEPOINT_SET(irq_work_entry, in_interrupt, true)
ON_TRACEPOINT_SET(irq_work_exit, in_interrupt, false)
ON_TRACEPOINT_SET(hrtimer_expire_entry, in_timer, true)
ON_TRACEPOINT_SET(hrtimer_expire_exit, in_timer, false)
ON_TRACEPOINT_SET(softirq_exit, softirq_waker, 0)

SEC("tp_btf/softirq_raise")
int on_softirq_raise(const __u64 *arguments)
{
    struct CoreContext *core = core_context();
    if (core && arguments[0] == NET_RX_SOFTIRQ)
        core->sending = current_waker(bpf_get_current_task_btf()) == KERNEL_BY_THREAD;
    return 0;
}

SEC("tp_btf/softirq_entry")
int on_softirq_entry(const __u64 *arguments)
{
    struct CoreContext *core = core_context();
    if (!core)
        return 0;
    __u32 vector = arguments[0];
    bool timer = vector == TIMER_SOFTIRQ || vector == HRTIMER_SOFTIRQ;
    core->softirq_waker = timer ? KERNEL_BY_TIMER : KERNEL_BY_INTERRUPT;
    if (vector == NET_RX_SOFTIRQ && core->sending) {
        core->softirq_waker = KERNEL_BY_THREAD;
        core->sending = false;
    }
    return 0;
}
