/* The kernel's side of --file-io. It shares the control, the rings and the tasks of timing.bpf.c,
 * and is not loaded unless it is asked for. */
#include "kernel/bpf/file_faults.h"
#include "kernel/bpf/file_rings.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

#define REQ_OP_MASK 0xff

static __always_inline void send_drive_request(struct request *request, enum KernelIoType type)
{
    static const __u8 ops[] = {KERNEL_OP_READ, KERNEL_OP_WRITE, KERNEL_OP_SYNC};
    struct KernelControl *control = recording_control();
    __u64 op = request->cmd_flags & REQ_OP_MASK;
    struct KernelDriveRequest sent = {.record = new_io_record(type, NULL),
                                      .request = address_of((void *)request),
                                      .op = op < sizeof ops ? ops[op] : KERNEL_OP_OTHER,
                                      .size_bytes = request->__data_len};
    if (control &&
        bpf_core_read_str(sent.drive, sizeof sent.drive, &request->q->disk->disk_name) > 0)
        send(control, KERNEL_LOST_FILE_IO, &sent, sizeof sent);
}

SEC("tp_btf/block_rq_issue")
int on_drive_issue(const __u64 *arguments)
{
    send_drive_request((void *)arguments[0], KERNEL_IO_DRIVE_ISSUE);
    return 0;
}

/* A request may be done in parts. */
SEC("tp_btf/block_rq_complete")
int on_drive_done(const __u64 *arguments)
{
    struct request *request = (void *)arguments[0];
    if ((__u32)arguments[2] >= request->__data_len)
        send_drive_request(request, KERNEL_IO_DRIVE_DONE);
    return 0;
}
