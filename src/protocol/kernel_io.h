/* What the kernel programs of file I/O say to the recorder. kernel.h has what all records share. */
#pragma once

#include "protocol/kernel.h"

#define KERNEL_PATH_BYTES 4096
#define KERNEL_PATH_SLOTS 16384
#define KERNEL_DRIVE_NAME_BYTES 32

/* The record types of file I/O, numbered on from KernelRecordType. */
enum KernelIoType {
    KERNEL_IO_PATH = 64,
    KERNEL_IO_BEGIN,
    KERNEL_IO_END,
    KERNEL_IO_BATCH, /* a plain record, or a KernelStack, as a thread starts to submit */
    KERNEL_IO_SUBMIT,
    KERNEL_IO_COMPLETE,
    KERNEL_IO_DRIVE_ISSUE,
    KERNEL_IO_DRIVE_DONE,
    KERNEL_IO_WORKER_READ /* a KernelRequest, for which a worker has asked for `disk_bytes` more */
};

/* A path is sent once, and then named by a key that changes whenever the path may have. Both sides
 * keep the latest key of each slot. A key of 0 is no file. */
#define KERNEL_PATH_DELETED 1ULL

static inline __u32 kernel_path_slot(__u64 key)
{
    return (key >> 32) % KERNEL_PATH_SLOTS;
}

/* Names follow, innermost first, each with a zero byte. The first may hold slashes, as a program
 * typed it. `detail` is 1 if the root was reached. */
struct KernelPath {
    struct KernelRecord record;
    __u64 key;
};

/* The values of the store's FileOp. */
enum KernelFileOp {
    KERNEL_OP_OTHER,
    KERNEL_OP_OPEN,
    KERNEL_OP_READ,
    KERNEL_OP_WRITE,
    KERNEL_OP_SYNC,
    KERNEL_OP_CLOSE
};

/* What a thread can be inside at once: a copy reads and writes, and either may fault. */
enum KernelIoPart {
    KERNEL_PART_CALL,
    KERNEL_PART_COPY_TARGET,
    KERNEL_PART_FAULT,
    KERNEL_PART_COUNT
};

struct KernelFileAccess {
    __u64 path_key;
    __s64 offset; /* -1 for none, or if it is not known */
    __u64 size_bytes;
    __u32 op;
    __u32 is_direct;
};

/* The begin of an operation; `detail` is a KernelIoPart. Opens and faults are sent at their end. */
struct KernelIoBegin {
    struct KernelRecord record;
    __u64 start_ns;
    __u32 disk_bytes; /* that the task has asked of drives in its life, modulo 2^32 */
    __u32 unused;
    struct KernelFileAccess access;
};

/* An end fits a plain record, so that a KernelStack can start with it. */
union KernelIoEnd {
    struct KernelRecord record;
    struct {
        __u64 shared[2];
        __s32 result;
        __u32 disk_bytes;
        __u32 raced_parts; /* a bit for each KernelIoPart whose offset has proved unsure */
    };
};

enum KernelRequestFlags {
    KERNEL_REQUEST_REGISTERED = 1,
    KERNEL_REQUEST_SILENT = 2,  /* the request posts no completion on success */
    KERNEL_REQUEST_LINKS = 4,   /* the next request waits for this request */
    KERNEL_REQUEST_APPENDED = 8 /* in a completion: the request ignored its offset */
};

/* A submission or a completion, with KernelRequestFlags in `detail`. */
struct KernelRequest {
    struct KernelRecord record;
    __u64 request; /* unique among requests in flight; 0 if only `user_data` is known */
    __u64 user_data;
    __u32 ring; /* a serial number */
    __u32 ring_entries;
    __u32 opcode;
    __s32 result;
    __u32 disk_bytes;
    __u32 place; /* the registered file that the request uses or opens, from 1; or 0 */
    struct KernelFileAccess access;
};

struct KernelDriveRequest {
    struct KernelRecord record;
    __u64 request;
    __u32 op;
    __u32 size_bytes;
    char drive[KERNEL_DRIVE_NAME_BYTES];
};
