/* Reports major page faults on mapped files as reads. A tracepoint marks the start of every fault,
 * and the kernel's count of major ones marks the end of those. */
#pragma once

#include <linux/bpf_perf_event.h>

#include "bpf/file_calls.h"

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

struct FaultPlace {
    __u64 file;
    __u64 offset; /* less the address */
};

static long read_mapping(__attribute__((unused)) struct task_struct *task,
                         struct vm_area_struct *mapping, struct FaultPlace *place)
{
    place->file = read_word(&mapping->vm_file);
    place->offset = mapping->vm_pgoff * PAGE_BYTES - mapping->vm_start;
    return 0;
}

SEC("perf_event")
int on_fault_counted(struct bpf_perf_event_data *event)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct Inside *inside = current_inside(false);
    struct KernelControl *control = inside && inside->fault_ns ? recording_control() : NULL;
    const struct Tracked *tracked = control ? in_scope(control, task) : NULL;
    if (!tracked)
        return 0;
    union KernelIoEnd end = {.record = new_io_record(KERNEL_IO_END, tracked)};
    end.record.detail = KERNEL_PART_FAULT;
    __u64 page = event->addr / PAGE_BYTES * PAGE_BYTES;
    struct FaultPlace place = {0};
    /* This fails while another thread is changing the mappings. */
    if (bpf_find_vma(task, page, read_mapping, &place, 0) != 0)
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
