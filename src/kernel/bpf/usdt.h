/* Reports a hit of a USDT probe, with its arguments. */
#pragma once

#include "kernel/bpf/tasks.h"

static __always_inline __u64 register_at(__u64 registers, __u8 place)
{
    __u64 value = 0;
    if (place < sizeof(struct KernelRegisters) / sizeof value)
        bpf_probe_read_kernel(&value, sizeof value, (__u64 *)registers + place);
    return value;
}

/* Returns false if the memory is not resident. */
static __always_inline bool read_operand(const struct UsdtOperand *operand, __u64 registers,
                                         __u64 *value)
{
    __u64 sum = operand->displacement + register_at(registers, operand->base) +
                register_at(registers, operand->index) * operand->scale;
    if (!(operand->flags & USDT_IN_MEMORY)) {
        *value = sum;
        return !(operand->flags & USDT_UNKNOWN);
    }
    *value = 0;
    return bpf_probe_read_user(value, ((operand->size_bytes - 1) & 7) + 1, (void *)sum) == 0;
}

/* This and the next are global, so that the verifier checks each once. */
__noinline int send_usdt_text(__u32 task, __u32 hit_count, __u32 argument, __u64 address)
{
    struct KernelControl *control = recording_control();
    struct KernelUsdtText text = {new_record(KERNEL_USDT_TEXT), ""};
    text.record.task = task;
    text.record.task_switches = hit_count;
    text.record.detail = argument;
    long size_bytes = bpf_probe_read_user_str(text.text, sizeof text.text, (void *)address);
    if (control && size_bytes > 0 && size_bytes <= USDT_TEXT_BYTES)
        send(control, KERNEL_LOST_USDT, &text, sizeof text.record + size_bytes);
    return 0;
}

__noinline int send_usdt_hit(__u64 registers, __u32 task, __u32 hit_count, __u32 site)
{
    struct KernelControl *control = recording_control();
    if (!control)
        return 0;
    const struct UsdtOperands *operands = &control->usdt_sites[site % USDT_SITE_LIMIT];
    struct KernelUsdtHit hit = {.site = site};
    hit.address = register_at(registers, __builtin_offsetof(struct KernelRegisters, CODE_POINTER) /
                                             sizeof(__u64));
    for (__u32 i = 0; i < USDT_ARGUMENT_LIMIT && i < operands->count; i++) {
        hit.is_read[i] = read_operand(&operands->list[i], registers, &hit.values[i]);
        if (operands->list[i].flags & USDT_IS_TEXT)
            send_usdt_text(task, hit_count, i, hit.values[i]);
    }
    hit.record = new_record(KERNEL_USDT_HIT);
    hit.record.task = task;
    hit.record.task_switches = hit_count;
    send(control, KERNEL_LOST_USDT, &hit, sizeof hit);
    return 0;
}
