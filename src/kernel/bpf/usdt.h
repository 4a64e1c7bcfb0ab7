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

/* Returns 0 if the memory is not resident. This and the next two are
 * global, so that the verifier checks each once. */
__noinline int read_usdt_argument(__u64 registers, __u32 site, __u64 argument, __u64 *value)
{
    const struct KernelControl *control = recording_control();
    if (!control || !value || argument >= USDT_ARGUMENT_LIMIT)
        return 0;
    const struct UsdtOperand *operand = &control->usdt_sites[site % USDT_SITE_LIMIT].list[argument];
    __u64 sum = operand->displacement + register_at(registers, operand->base) +
                register_at(registers, operand->index) * operand->scale;
    if (!(operand->flags & USDT_IN_MEMORY)) {
        *value = sum;
        return !(operand->flags & USDT_UNKNOWN);
    }
    *value = 0;
    return bpf_probe_read_user(value, ((operand->size_bytes - 1) & 7) + 1, (void *)sum) == 0;
}

/* The next does not call this, since both records would not fit on the 512 bytes of stack. */
__noinline int send_usdt_text(__u64 registers, __u32 task, __u32 hit_count, __u32 site,
                              __u64 argument)
{
    struct KernelControl *control = recording_control();
    __u64 address = 0;
    if (!control || argument >= USDT_ARGUMENT_LIMIT ||
        !(control->usdt_sites[site % USDT_SITE_LIMIT].list[argument].flags & USDT_IS_TEXT) ||
        !read_usdt_argument(registers, site, argument, &address))
        return 0;
    struct KernelUsdtText text = {new_record(KERNEL_USDT_TEXT), ""};
    text.record.task = task;
    text.record.task_switches = hit_count;
    text.record.detail = argument;
    long text_bytes = bpf_probe_read_user_str(text.text, sizeof text.text, (void *)address);
    __u64 size_bytes = sizeof text.record + text_bytes;
    OPAQUE(size_bytes);
    if (text_bytes > 0 && size_bytes <= sizeof text)
        send(control, KERNEL_LOST_USDT, &text, size_bytes);
    return 0;
}

__noinline int send_usdt_hit(__u64 registers, __u32 task, __u32 hit_count, __u32 site)
{
    struct KernelControl *control = recording_control();
    if (!control)
        return 0;
    __u64 count = control->usdt_sites[site % USDT_SITE_LIMIT].count;
    struct KernelUsdtHit hit = {.site = site};
    hit.address = register_at(registers, PLACE_OF(CODE_POINTER));
    for (__u32 i = 0; i < USDT_ARGUMENT_LIMIT && i < count; i++)
        hit.is_read[i] = read_usdt_argument(registers, site, i, &hit.values[i]);
    hit.record = new_record(KERNEL_USDT_HIT);
    hit.record.task = task;
    hit.record.task_switches = hit_count;
    send(control, KERNEL_LOST_USDT, &hit, sizeof hit);
    return 0;
}
