/* Follows io_uring requests from submission to completion. */
#pragma once

#include <linux/io_uring.h>

#include "kernel/bpf/file_calls.h"

#define RING_LIMIT 4096
#define FILE_POINTER_MASK (~7UL)

/* Opcodes that the installed io_uring header may be too old to have. */
#define OP_READV_FIXED 60
#define OP_WRITEV_FIXED 61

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
    case OP_READV_FIXED:
        return KERNEL_OP_READ;
    case IORING_OP_WRITEV:
    case IORING_OP_WRITE_FIXED:
    case IORING_OP_WRITE:
    case OP_WRITEV_FIXED:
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

/* A request has no file until it is issued, so its file is looked up as the kernel will. */
static __always_inline struct file *name_source(struct KernelRequest *to, struct io_kiocb *request,
                                                __u32 fd, bool is_registered)
{
    struct file *file =
        is_registered ? registered_file(BPF_CORE_READ(request, ctx), fd) : file_of_descriptor(fd);
    to->place = is_registered ? fd + 1 : 0;
    to->access.path_key = name_file(file, PATH_OF_SUBMIT);
    return file;
}

/* One end of a splice is a pipe. Returns false if the pipe is the input. */
static __always_inline bool describe_splice(struct KernelRequest *to, struct io_kiocb *request)
{
    struct io_splice *splice = (void *)request;
    bool is_registered = BPF_CORE_READ(splice, flags) & SPLICE_F_FD_IN_FIXED;
    struct file *input =
        name_source(to, request, BPF_CORE_READ(splice, splice_fd_in), is_registered);
    bool reads = to->access.path_key || !input;
    to->access.op = reads ? KERNEL_OP_READ : KERNEL_OP_WRITE;
    to->access.offset = reads ? BPF_CORE_READ(splice, off_in) : BPF_CORE_READ(splice, off_out);
    to->access.size_bytes = BPF_CORE_READ(splice, len);
    if (reads)
        note_manner(&to->access, input, 0);
    return reads;
}

static __always_inline void describe_submission(struct KernelRequest *to, struct io_kiocb *request,
                                                bool is_registered)
{
    struct KernelFileAccess *access = &to->access;
    bool splices = to->opcode == IORING_OP_SPLICE;
    if (splices && describe_splice(to, request))
        return;
    __u32 fd = BPF_CORE_READ(request, cqe.fd);
    if (access->op == KERNEL_OP_CLOSE) {
        __u32 slot = BPF_CORE_READ((struct io_close *)request, file_slot);
        is_registered = slot;
        fd = slot ? slot - 1 : (__u32)BPF_CORE_READ((struct io_close *)request, fd);
    }
    struct file *file = name_source(to, request, fd, is_registered);
    if (splices || (access->op != KERNEL_OP_READ && access->op != KERNEL_OP_WRITE))
        return;
    struct io_rw *transfer = (void *)request;
    if (!note_manner(access, file, BPF_CORE_READ(transfer, flags)))
        access->offset = BPF_CORE_READ(transfer, kiocb.ki_pos);
    access->size_bytes = BPF_CORE_READ(transfer, len);
    if (to->opcode == IORING_OP_READV || to->opcode == IORING_OP_WRITEV ||
        to->opcode == OP_READV_FIXED || to->opcode == OP_WRITEV_FIXED)
        access->size_bytes = vector_bytes(BPF_CORE_READ(transfer, addr), access->size_bytes);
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
    describe_request(&sent, request);
    bool is_registered = flags & IOSQE_FIXED_FILE;
    if (sent.access.op == KERNEL_OP_OPEN) {
        sent.place = BPF_CORE_READ((struct io_open *)request, file_slot);
    } else if (sent.access.op != KERNEL_OP_OTHER || sent.opcode == IORING_OP_SPLICE) {
        describe_submission(&sent, request, is_registered);
        is_registered = sent.place;
    }
    sent.record.detail = (is_registered ? KERNEL_REQUEST_REGISTERED : 0) |
                         (flags & IOSQE_CQE_SKIP_SUCCESS ? KERNEL_REQUEST_SILENT : 0) |
                         (flags & (IOSQE_IO_LINK | IOSQE_IO_HARDLINK) ? KERNEL_REQUEST_LINKS : 0);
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

/* The request's own position has moved past what it read or wrote; but with O_DIRECT, not on every
 * file system. */
static __always_inline void locate_completion(struct KernelRequest *to, struct io_kiocb *request)
{
    struct io_rw *transfer = (void *)request;
    if (note_manner(&to->access, BPF_CORE_READ(request, file), BPF_CORE_READ(transfer, flags)))
        to->record.detail = KERNEL_REQUEST_APPENDED;
    __s64 end = BPF_CORE_READ(transfer, kiocb.ki_pos);
    if (!to->access.is_direct && to->result >= 0 && end >= to->result)
        to->access.offset = end - to->result;
}

/* An open request, and the requests linked after it, have their file only at completion. */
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
    if (sent.access.op == KERNEL_OP_READ || sent.access.op == KERNEL_OP_WRITE)
        locate_completion(&sent, request);
    send(control, KERNEL_LOST_FILE_IO, &sent, sizeof sent);
    return 0;
}

/* What a worker of the kernel asks of a drive is for the request that it has in hand. A drive that
 * lies on another passes the read on, but the task's own count rises only once. */
SEC("tp_btf/block_bio_queue")
int on_ring_worker_read(const __u64 *arguments)
{
    if (!(bpf_get_current_task_btf()->flags & PF_IO_WORKER))
        return 0;
    struct io_worker *worker = (void *)read_word(&current_files()->worker_private);
    __u64 work = (__u64)BPF_CORE_READ(worker, cur_work);
    struct KernelControl *control = work ? recording_control() : NULL;
    struct Inside *inside = control ? current_inside(true) : NULL;
    __u32 disk_bytes = disk_bytes_so_far();
    if (!inside || inside->worker_disk_bytes == disk_bytes)
        return 0;
    inside->worker_disk_bytes = disk_bytes;
    struct io_kiocb *request =
        (void *)(work - __builtin_preserve_field_info(((struct io_kiocb *)0)->work,
                                                      BPF_FIELD_BYTE_OFFSET));
    struct KernelRequest sent = {.record = new_io_record(KERNEL_IO_WORKER_READ, NULL),
                                 .request = (__u64)request,
                                 .ring = followed_serial((__u64)BPF_CORE_READ(request, ctx)),
                                 .disk_bytes = ((struct bio *)arguments[0])->bi_iter.bi_size};
    if (sent.ring)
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
                                 .result = arguments[2],
                                 .access.offset = -1};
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
