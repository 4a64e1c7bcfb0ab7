/* Follows the system calls that use files. */
#pragma once

#include <asm/unistd.h>

#include "kernel/bpf/file_mappings.h"
#include "kernel/bpf/stack_copy.h"

/* Where a call keeps its arguments: their numbers from 1, or 0 for none. */
struct CallShape {
    __u8 op;
    __u8 fd; /* for an open, of the folder */
    __u8 size;
    __u8 offset; /* for an open, the name; for a copy, a pointer to the offset */
    __u8 is_vector;
    __u8 target_fd; /* of a copy */
    __u8 target_offset;
    __u8 renames;
    __u8 is_on_mapping; /* the call's first argument is an address in the file's mapping */
    __u8 reads_ahead;   /* the call counts only if it has asked a drive for data */
};

#define CALL_LIMIT 440
#define ERRNO_LIMIT 4096
#define MS_SYNC 4
static const struct CallShape call_shapes[CALL_LIMIT] = {
    [__NR_open] = {KERNEL_OP_OPEN, .offset = 1},
    [__NR_creat] = {KERNEL_OP_OPEN, .offset = 1},
    [__NR_openat] = {KERNEL_OP_OPEN, .fd = 1, .offset = 2},
    [__NR_openat2] = {KERNEL_OP_OPEN, .fd = 1, .offset = 2},
    [__NR_read] = {KERNEL_OP_READ, .fd = 1, .size = 3},
    [__NR_pread64] = {KERNEL_OP_READ, .fd = 1, .size = 3, .offset = 4},
    [__NR_readv] = {KERNEL_OP_READ, .fd = 1, .size = 3, .is_vector = true},
    [__NR_preadv] = {KERNEL_OP_READ, .fd = 1, .size = 3, .offset = 4, .is_vector = true},
    [__NR_preadv2] = {KERNEL_OP_READ, .fd = 1, .size = 3, .offset = 4, .is_vector = true},
    [__NR_write] = {KERNEL_OP_WRITE, .fd = 1, .size = 3},
    [__NR_pwrite64] = {KERNEL_OP_WRITE, .fd = 1, .size = 3, .offset = 4},
    [__NR_writev] = {KERNEL_OP_WRITE, .fd = 1, .size = 3, .is_vector = true},
    [__NR_pwritev] = {KERNEL_OP_WRITE, .fd = 1, .size = 3, .offset = 4, .is_vector = true},
    [__NR_pwritev2] = {KERNEL_OP_WRITE, .fd = 1, .size = 3, .offset = 4, .is_vector = true},
    [__NR_sendfile] = {KERNEL_OP_READ, .fd = 2, .size = 4, .offset = 3, .target_fd = 1},
    [__NR_splice] = {KERNEL_OP_READ, 1, .size = 5, .offset = 2, .target_fd = 3, .target_offset = 4},
    [__NR_copy_file_range] = {KERNEL_OP_READ, 1, 5, 2, .target_fd = 3, .target_offset = 4},
    [__NR_readahead] = {KERNEL_OP_READ, .fd = 1, .size = 3, .offset = 2, .reads_ahead = true},
    [__NR_fadvise64] = {KERNEL_OP_READ, .fd = 1, .size = 3, .offset = 2, .reads_ahead = true},
    [__NR_mmap] = {KERNEL_OP_READ, .fd = 5, .size = 2, .reads_ahead = true},
    [__NR_madvise] = {KERNEL_OP_READ, .size = 2, .is_on_mapping = true, .reads_ahead = true},
    [__NR_mlock] = {KERNEL_OP_READ, .size = 2, .is_on_mapping = true, .reads_ahead = true},
    [__NR_mlock2] = {KERNEL_OP_READ, .size = 2, .is_on_mapping = true, .reads_ahead = true},
    [__NR_msync] = {KERNEL_OP_SYNC, .size = 2, .is_on_mapping = true},
    [__NR_fsync] = {KERNEL_OP_SYNC, .fd = 1},
    [__NR_fdatasync] = {KERNEL_OP_SYNC, .fd = 1},
    [__NR_syncfs] = {KERNEL_OP_SYNC, .fd = 1},
    [__NR_sync_file_range] = {KERNEL_OP_SYNC, .fd = 1, .size = 3, .offset = 2},
    [__NR_sync] = {.op = KERNEL_OP_SYNC},
    [__NR_close] = {KERNEL_OP_CLOSE, .fd = 1},
    [__NR_rename] = {.renames = true},
    [__NR_renameat] = {.renames = true},
    [__NR_renameat2] = {.renames = true},
    [__NR_mount] = {.renames = true},
    [__NR_move_mount] = {.renames = true},
    [__NR_pivot_root] = {.renames = true},
};

/* The file's position or its size, where that is a call's offset. The value is read before the
 * kernel takes its lock, and so is right only if no other call has moved it by this call's end. */
struct Cursor {
    const void *address; /* NULL if the call has an offset of its own */
    __s64 start;
};

/* What a task is inside. */
struct Inside {
    struct Cursor cursors[KERNEL_PART_COPY_TARGET + 1];
    __u64 call_ns;
    __u64 fault_ns;
    __u32 call_disk_bytes;
    __u32 fault_disk_bytes;
    __u32 worker_disk_bytes;
    bool call;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct Inside);
} insides SEC(".maps");

/* A file program, unlike the scheduler's, can be preempted while it uses its core's scratch. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} scratch_users SEC(".maps");

static __always_inline struct Inside *current_inside(bool create)
{
    struct task_struct *task = bpf_get_current_task_btf();
    return create ? bpf_task_storage_get(&insides, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE)
                  : bpf_task_storage_get(&insides, task, NULL, 0);
}

static __always_inline struct KernelRecord new_io_record(enum KernelIoType type,
                                                         const struct Tracked *tracked)
{
    struct KernelRecord record = new_record((int)type);
    record.task = tracked ? tracked->serial : 0;
    return record;
}

/* Stacks of file I/O may fill half of a ring, which leaves the scheduler's stacks some room. */
static __always_inline void send_io(struct KernelControl *control, struct KernelRecord *record,
                                    const struct Tracked *tracked)
{
    __u32 zero = 0;
    __u32 *users = bpf_map_lookup_elem(&scratch_users, &zero);
    void *ring = core_ring();
    bool wanted = wants_stack(control, tracked);
    if (wanted && users && ring && bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) < ring_bytes / 2 &&
        __sync_lock_test_and_set(users, 1) == 0) {
        send_with_stack(control, record, tracked->pid, 0);
        *users = 0;
    } else if (send(control, KERNEL_LOST_FILE_IO, record, sizeof *record) && wanted) {
        count_loss(control, KERNEL_LOST_STACKS);
    }
}

static __always_inline void send_end(struct KernelControl *control, union KernelIoEnd *end,
                                     const struct Tracked *tracked, long result)
{
    end->result = result;
    end->disk_bytes = disk_bytes_so_far();
    send_io(control, &end->record, tracked);
}

static __always_inline __u64 argument(const struct pt_regs___call *registers, __u8 number)
{
    __u64 values[] = {0,
                      registers->CALL_ARGUMENT1,
                      registers->CALL_ARGUMENT2,
                      registers->CALL_ARGUMENT3,
                      registers->CALL_ARGUMENT4,
                      registers->CALL_ARGUMENT5};
    __u64 index = number;
    OPAQUE(index);
    return index < 6 ? values[index] : 0;
}

static __always_inline void locate(struct KernelFileAccess *access, struct file *file,
                                   __u32 call_flags, struct Cursor *cursor)
{
    if (note_manner(access, file, call_flags))
        cursor->address = &BPF_CORE_READ(file, f_inode)->i_size;
    else if (access->offset < 0)
        cursor->address = &file->f_pos;
    else
        return;
    access->offset = cursor->start = read_word(cursor->address);
}

/* Whether another call has moved the cursor. Some of the kernel's own files never move it. */
static __always_inline bool has_raced(const struct Cursor *cursor, long result)
{
    __s64 moved_bytes = cursor->address ? read_word(cursor->address) - cursor->start : 0;
    return moved_bytes != 0 && (result < 0 || moved_bytes != result);
}

static __noinline bool begin_part(struct Inside *inside, const struct Tracked *tracked,
                                  const struct pt_regs___call *registers,
                                  const struct CallShape *shape, enum KernelIoPart part)
{
    bool is_target = part == KERNEL_PART_COPY_TARGET;
    struct Cursor *cursor = &inside->cursors[is_target];
    cursor->address = NULL;
    struct KernelIoBegin begin = {.access = {.offset = -1}};
    struct KernelFileAccess *access = &begin.access;
    struct file *file =
        file_of_descriptor(argument(registers, is_target ? shape->target_fd : shape->fd));
    if (shape->fd && !(access->path_key = name_file(file, PATH_OF_ENTER)))
        return false;

    __u8 offset_argument = is_target ? shape->target_offset : shape->offset;
    __u64 offset = argument(registers, offset_argument);
    if (shape->target_fd && offset)
        bpf_probe_read_user(&access->offset, sizeof access->offset, (void *)offset);
    else if (!shape->target_fd && offset_argument)
        access->offset = offset;
    access->op = is_target ? KERNEL_OP_WRITE : shape->op;
    access->size_bytes = argument(registers, shape->size);
    if (shape->is_vector)
        access->size_bytes = vector_bytes(registers->CALL_ARGUMENT2, access->size_bytes);
    if (access->op == KERNEL_OP_READ || access->op == KERNEL_OP_WRITE)
        locate(access, file,
               registers->CALL_NUMBER == __NR_pwritev2 ? registers->CALL_ARGUMENT6 : 0, cursor);

    begin.disk_bytes = disk_bytes_so_far();
    begin.record = new_io_record(KERNEL_IO_BEGIN, tracked);
    begin.record.detail = part;
    begin.record.system_call = registers->CALL_NUMBER;
    begin.start_ns = begin.record.time_ns;
    struct KernelControl *control = recording_control();
    return control && send(control, KERNEL_LOST_FILE_IO, &begin, sizeof begin);
}

/* Whether a call's beginning is sent only at its end, when its file or its reads are known. */
static __always_inline bool begins_late(const struct CallShape *shape)
{
    return shape->op == KERNEL_OP_OPEN || shape->is_on_mapping || shape->reads_ahead;
}

SEC("tp_btf/sys_enter")
int on_call(const __u64 *arguments)
{
    const struct pt_regs___call *registers = (void *)arguments[0];
    __u64 number = arguments[1];
    if (number >= CALL_LIMIT)
        return 0;
    const struct CallShape *shape = &call_shapes[number];
    bool submits = number == __NR_io_uring_enter && (__u32)registers->CALL_ARGUMENT2;
    struct KernelControl *control = shape->op || submits ? recording_control() : NULL;
    const struct Tracked *tracked = control ? in_scope(control, bpf_get_current_task_btf()) : NULL;
    if (!tracked || !RUNS_64_BIT_CODE(registers))
        return 0;
    struct Inside *inside = current_inside(true);
    if (!inside) {
        count_loss(control, KERNEL_LOST_FILE_IO);
    } else if (submits) {
        struct KernelRecord record = new_io_record(KERNEL_IO_BATCH, tracked);
        send_io(control, &record, tracked);
        inside->call = true;
    } else if (begins_late(shape)) {
        inside->call = true;
        inside->call_disk_bytes = disk_bytes_so_far();
        inside->call_ns = bpf_ktime_get_ns();
    } else {
        inside->call = begin_part(inside, tracked, registers, shape, KERNEL_PART_CALL);
        if (shape->target_fd)
            inside->call |= begin_part(inside, tracked, registers, shape, KERNEL_PART_COPY_TARGET);
    }
    return 0;
}

/* Sends the beginning of what is over already, and whose end is in `end`. */
static __always_inline bool begin_late(struct KernelControl *control, struct KernelIoBegin *begin,
                                       const union KernelIoEnd *end)
{
    begin->record = end->record;
    begin->record.type = KERNEL_IO_BEGIN;
    return begin->access.path_key && send(control, KERNEL_LOST_FILE_IO, begin, sizeof *begin);
}

static __noinline bool begin_open(struct KernelControl *control, const __u64 *arguments,
                                  const struct CallShape *shape, const struct Inside *inside,
                                  const union KernelIoEnd *end)
{
    const struct pt_regs___call *registers = (void *)arguments[0];
    long result = arguments[1];
    struct KernelIoBegin begin = {.start_ns = inside->call_ns,
                                  .disk_bytes = inside->call_disk_bytes,
                                  .access = {.offset = -1, .op = KERNEL_OP_OPEN}};
    begin.access.path_key = result >= 0
                                ? name_file(file_of_descriptor(result), PATH_OF_EXIT)
                                : name_typed(shape->fd ? (int)registers->CALL_ARGUMENT1 : AT_FDCWD,
                                             argument(registers, shape->offset), PATH_OF_EXIT);
    return begin_late(control, &begin, end);
}

/* For a call that reads ahead in a file, or syncs a mapping of one. */
static __noinline bool begin_on_range(struct KernelControl *control,
                                      const struct pt_regs___call *registers,
                                      const struct CallShape *shape, const struct Inside *inside,
                                      const union KernelIoEnd *end)
{
    if (shape->reads_ahead ? inside->call_disk_bytes == (__u32)disk_bytes_so_far()
                           : !(argument(registers, 3) & MS_SYNC))
        return false;
    struct MappedPlace place = {0};
    if (shape->is_on_mapping) {
        __u64 mapping = walk_to_mapping(registers->CALL_ARGUMENT1);
        if (!mapping) {
            count_loss(control, KERNEL_LOST_FILE_IO);
            return false;
        }
        describe_mapping((void *)mapping, &place);
        place.offset += registers->CALL_ARGUMENT1;
    } else {
        place.file = (__u64)file_of_descriptor(argument(registers, shape->fd));
        __u64 sixth = registers->CALL_ARGUMENT6; /* has the offset of mmap */
        OPAQUE(sixth);
        place.offset = shape->offset ? argument(registers, shape->offset) : sixth;
    }
    struct KernelIoBegin begin = {.start_ns = inside->call_ns,
                                  .disk_bytes = inside->call_disk_bytes,
                                  .access = {name_file((void *)place.file, PATH_OF_EXIT),
                                             place.offset, argument(registers, shape->size),
                                             shape->op, .is_direct = false}};
    return begin_late(control, &begin, end);
}

/* The requests of Linux AIO are only counted. */
static __noinline void report_aio(long count)
{
    struct KernelControl *control = recording_control();
    const struct Tracked *tracked = control ? in_scope(control, bpf_get_current_task_btf()) : NULL;
    if (!tracked)
        return;
    union KernelIoEnd end = {.record = new_io_record(KERNEL_IO_END, tracked)};
    end.record.system_call = __NR_io_submit;
    end.result = count;
    send(control, KERNEL_LOST_FILE_IO, &end, sizeof end);
}

SEC("tp_btf/sys_exit")
int on_call_end(const __u64 *arguments)
{
    const struct pt_regs___call *registers = (void *)arguments[0];
    __u64 number = registers->CALL_NUMBER;
    if (number >= CALL_LIMIT)
        return 0;
    const struct CallShape *shape = &call_shapes[number];
    if (shape->renames)
        __sync_fetch_and_add(&rename_count, 1);
    long result = arguments[1];
    if (number == __NR_io_submit && result > 0 && RUNS_64_BIT_CODE(registers))
        report_aio(result);
    bool submits = number == __NR_io_uring_enter;
    struct Inside *inside = shape->op || submits ? current_inside(false) : NULL;
    if (!inside || !inside->call)
        return 0;
    inside->call = false;

    union KernelIoEnd end = {.record = new_io_record(KERNEL_IO_END, NULL)};
    if (!shape->reads_ahead && (shape->op == KERNEL_OP_READ || shape->op == KERNEL_OP_WRITE))
        end.raced_parts = has_raced(&inside->cursors[KERNEL_PART_CALL], arguments[1]);
    if (shape->target_fd && has_raced(&inside->cursors[KERNEL_PART_COPY_TARGET], arguments[1]))
        end.raced_parts |= 1 << KERNEL_PART_COPY_TARGET;
    struct KernelControl *control = recording_control();
    const struct Tracked *tracked = control ? in_scope(control, bpf_get_current_task_btf()) : NULL;
    if (!tracked)
        return 0;
    end.record.task = tracked->serial;
    end.record.system_call = number;
    if (submits) {
        end.disk_bytes = disk_bytes_so_far();
        send(control, KERNEL_LOST_FILE_IO, &end, sizeof end);
    } else if (shape->is_on_mapping || shape->reads_ahead) {
        /* The address that mmap returns is no count of bytes. */
        if (begin_on_range(control, registers, shape, inside, &end))
            send_end(control, &end, tracked, result < 0 && result > -ERRNO_LIMIT ? result : 0);
    } else if (shape->op != KERNEL_OP_OPEN || begin_open(control, arguments, shape, inside, &end)) {
        send_end(control, &end, tracked, arguments[1]);
    }
    return 0;
}
