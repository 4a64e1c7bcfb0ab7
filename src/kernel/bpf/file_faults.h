/* Reports page faults that read a mapped file. A tracepoint marks the start of every fault, and the
 * kernel's counts of major and minor ones mark the end. */
#pragma once

#include <linux/bpf_perf_event.h>

#include "kernel/bpf/file_calls.h"

static __always_inline int begin_fault(void)
{
    struct KernelControl *control = recording_control();
    const struct Tracked *tracked = control ? in_scope(control, bpf_get_current_task_btf()) : NULL;
    struct Inside *inside = tracked ? current_inside(true) : NULL;
    if (inside) {
        inside->fault_disk_bytes = disk_bytes_so_far();
        inside->fault_ns = bpf_ktime_get_ns();
    }
    return 0;
}

SEC("tp_btf/page_fault_user")
int on_fault_in_user(__attribute__((unused)) void *arguments)
{
    return begin_fault();
}

SEC("tp_btf/page_fault_kernel")
int on_fault_in_kernel(__attribute__((unused)) void *arguments)
{
    return begin_fault();
}

static __always_inline int end_fault(struct Inside *inside, __u64 address)
{
    struct KernelControl *control = inside && inside->fault_ns ? recording_control() : NULL;
    const struct Tracked *tracked = control ? in_scope(control, bpf_get_current_task_btf()) : NULL;
    if (!tracked)
        return 0;
    union KernelIoEnd end = {.record = new_io_record(KERNEL_IO_END, tracked)};
    end.record.detail = KERNEL_PART_FAULT;
    __u64 page = address / PAGE_BYTES * PAGE_BYTES;
    struct MappedPlace place = {0};
    if (!find_mapped_place(page, &place))
        count_loss(control, KERNEL_LOST_FILE_IO);

    struct KernelIoBegin begin = {.start_ns = inside->fault_ns,
                                  .disk_bytes = inside->fault_disk_bytes,
                                  .access = {name_file((void *)place.file, PATH_OF_FAULT),
                                             place.offset + page, PAGE_BYTES, KERNEL_OP_READ,
                                             .is_direct = true}};
    inside->fault_ns = 0;
    if (begin_late(control, &begin, &end))
        send_end(control, &end, tracked, PAGE_BYTES);
    return 0;
}

SEC("perf_event")
int on_fault_major(struct bpf_perf_event_data *event)
{
    return end_fault(current_inside(false), event->addr);
}

/* A fault that finds its own page in the cache may still start to read ahead. */
SEC("perf_event")
int on_fault_minor(struct bpf_perf_event_data *event)
{
    struct Inside *inside = current_inside(false);
    if (!inside || inside->fault_disk_bytes == (__u32)disk_bytes_so_far())
        return 0;
    return end_fault(inside, event->addr);
}
