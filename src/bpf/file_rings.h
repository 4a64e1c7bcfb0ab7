/* Follows io_uring requests from submission to completion. */
#pragma once

#include <linux/io_uring.h>

#include "bpf/file_calls.h"

#define RING_LIMIT 4096
#define FILE_POINTER_MASK (~7UL)

/* The serial numbers of the rings that a task in scope has submitted to, by their addresses. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, RING_LIMIT);
    __type(key, __u64);
    __type(value, __u32);
} followed_rings SEC(".maps");

__u32 last_ring_serial;

static __always_inline __u32 followed_serial(__u64 ring)
{
    const __u32 *serial = bpf_map_lookup_elem(&followed_rings, &ring);
    return serial ? *serial : 0;
}

static __always_inline struct file *registered_file(struct io_ring_ctx *ring, __u32 place)
{
    __u64 pointer = 0;
    struct io_ring_ctx___flat *flat = (void *)ring;
    if (bpf_core_field_exists(flat->nr_user_files)) {
        if (place < BPF_CORE_READ(flat, nr_user_files))
            pointer = read_word((__u64 *)BPF_CORE_READ(flat, file_table.files) + place);
    } else if (place < BPF_CORE_READ(ring, file_table.data.nr)) {
        struct io_rsrc_node *node =
            (void *)read_word(BPF_CORE_READ(ring, file_table.data.nodes) + place);
        pointer = BPF_CORE_READ(node, file_ptr);
    }
    return (void *)(pointer & FILE_POINTER_MASK);
}

static __always_inline enum KernelFileOp op_of(__u8 opcode)
{
    switch (opcode) {
    case IORING_OP_READV:
    case IORING_OP_READ_FIXED:
    case IORING_OP_READ:
        return KERNEL_OP_READ;
    case IORING_OP_WRITEV:
    case IORING_OP_WRITE_FIXED:
    case IORING_OP_WRITE:
        return KERNEL_OP_WRITE;
    case IORING_OP_FSYNC:
    case IORING_OP_SYNC_FILE_RANGE:
        return KERNEL_OP_SYNC;
    case IORING_OP_OPENAT:
    case IORING_OP_OPENAT2:
        return KERNEL_OP_OPEN;
    case IORING_OP_CLOSE:
        return KERNEL_OP_CLOSE;
    default:
        return KERNEL_OP_OTHER;
    }
}

/* A request has no file until it is issued, so this looks where the kernel will. */
static __always_inline void describe_submission(struct KernelRequest *to, struct io_kiocb *request)
{
    struct KernelFileAccess *access = &to->access;
    struct io_ring_ctx *ring = BPF_CORE_READ(request, ctx);
    __u32 fd = BPF_CORE_READ(request, cqe.fd);
    if (access->op == KERNEL_OP_CLOSE) {
        __u32 slot = BPF_CORE_READ((struct io_close *)request, file_slot);
        to->record.detail |= slot ? KERNEL_REQUEST_REGISTERED : 0;
        fd = slot ? slot - 1 : (__u32)BPF_CORE_READ((struct io_close *)request, fd);
    }
    struct file *file = to->record.detail & KERNEL_REQUEST_REGISTERED ? registered_file(ring, fd)
                                                                      : file_of_descriptor(fd);
    access->path_key = name_file(file, PATH_OF_SUBMIT);
    if (access->op != KERNEL_OP_READ && access->op != KERNEL_OP_WRITE)
        return;
    struct io_rw *transfer = (void *)request;
    access->offset = BPF_CORE_READ(transfer, kiocb.ki_pos);
    access->size_bytes = BPF_CORE_READ(transfer, len);
    if (to->opcode == IORING_OP_READV || to->opcode == IORING_OP_WRITEV)
        access->size_bytes = vector_bytes(BPF_CORE_READ(transfer, addr), access->size_bytes);
    locate(access, file);
}

static __always_inline void describe_request(struct KernelRequest *to, struct io_kiocb *request)
{
    to->request = (__u64)request;
    to->user_data = BPF_CORE_READ(request, cqe.user_data);
    to->opcode = BPF_CORE_READ(request, opcode);
    to->disk_bytes = disk_bytes_so_far();
    to->access = (struct KernelFileAccess){.offset = -1, .op = op_of(to->opcode)};
}

/* The loader points this at io_uring_submit_sqe before Linux 6.4. */
SEC("tp_btf/io_uring_submit_req")
int on_ring_submit(const __u64 *arguments)
{
    struct io_kiocb *request = (void *)address_of((void *)arguments[0]);
    struct KernelControl *control = recording_control();
    const struct Tracked *tracked = control ? in_scope(control, bpf_get_current_task_btf()) : NULL;
    if (!tracked)
        return 0;
    struct io_ring_ctx *ring = BPF_CORE_READ(request, ctx);
    struct KernelRequest sent = {.ring = followed_serial((__u64)ring),
                                 .ring_entries = BPF_CORE_READ(ring, sq_entries)};
    if (!sent.ring) {
        __u32 serial = __sync_fetch_and_add(&last_ring_serial, 1) + 1;
        bpf_map_update_elem(&followed_rings, &ring, &serial, BPF_NOEXIST);
        sent.ring = followed_serial((__u64)ring);
    }

    /* A request's lowest flags are those of its submission. */
    __u8 flags = read_word(&request->flags);
    sent.record = new_io_record(KERNEL_IO_SUBMIT, tracked);
    sent.record.detail = (flags & IOSQE_FIXED_FILE ? KERNEL_REQUEST_REGISTERED : 0) |
                         (flags & IOSQE_CQE_SKIP_SUCCESS ? KERNEL_REQUEST_SILENT : 0);
    describe_request(&sent, request);
    if (sent.access.op != KERNEL_OP_OTHER && sent.access.op != KERNEL_OP_OPEN)
        describe_submission(&sent, request);
    sent.record.time_ns = bpf_ktime_get_ns();
    send(control, KERNEL_LOST_FILE_IO, &sent, sizeof sent);
    return 0;
}

static __always_inline struct file *opened_file(struct io_kiocb *request, __s32 result)
{
    __u32 slot = BPF_CORE_READ((struct io_open *)request, file_slot);
    if (!slot)
        return file_of_descriptor(result);
    return registered_file(BPF_CORE_READ(request, ctx),
                           slot == IORING_FILE_INDEX_ALLOC ? (__u32)result : slot - 1);
}

/* An open, and what is linked after it, has its file only now. */
SEC("tp_btf/io_uring_complete")
int on_ring_complete(const __u64 *arguments)
{
    struct io_kiocb *request = (void *)address_of((void *)arguments[1]);
    struct KernelControl *control = recording_control();
    struct KernelRequest sent = {.ring = followed_serial(address_of((void *)arguments[0]))};
    if (!control || !request)
        return 0;
    describe_request(&sent, request);
    if (sent.opcode == IORING_OP_RENAMEAT)
        __sync_fetch_and_add(&rename_count, 1);
    if (!sent.ring)
        return 0;
    sent.result = BPF_CORE_READ(request, cqe.res);
    if (sent.access.op == KERNEL_OP_OPEN && sent.result >= 0)
        sent.access.path_key = name_file(opened_file(request, sent.result), PATH_OF_COMPLETE);
    else if (sent.access.op != KERNEL_OP_OTHER)
        sent.access.path_key = name_file(BPF_CORE_READ(request, file), PATH_OF_COMPLETE);
    sent.record = new_io_record(KERNEL_IO_COMPLETE, in_scope(control, bpf_get_current_task_btf()));
    send(control, KERNEL_LOST_FILE_IO, &sent, sizeof sent);
    return 0;
}

/* A completion that finds the ring's queue full. */
SEC("tp_btf/io_uring_cqe_overflow")
int on_ring_overflow(const __u64 *arguments)
{
    struct KernelControl *control = recording_control();
    struct KernelRequest sent = {.record = new_io_record(KERNEL_IO_COMPLETE, NULL),
                                 .user_data = arguments[1],
                                 .ring = followed_serial(address_of((void *)arguments[0])),
                                 .result = arguments[2]};
    if (control && sent.ring)
        send(control, KERNEL_LOST_FILE_IO, &sent, sizeof sent);
    return 0;
}

/* A new ring may have the address of an old one. */
SEC("tp_btf/io_uring_create")
int on_ring_create(const __u64 *arguments)
{
    __u64 ring = address_of((void *)arguments[1]);
    bpf_map_delete_elem(&followed_rings, &ring);
    return 0;
}
