/* The rows of file I/O: calls, io_uring requests and drives. rows.h has the rules for all rows. */
#pragma once

#include "store/streams/rows.h"

typedef enum FileOp {
    FILE_OP_OTHER, /* an io_uring request that is not about a file */
    FILE_OP_OPEN,
    FILE_OP_READ,
    FILE_OP_WRITE,
    FILE_OP_SYNC,
    FILE_OP_CLOSE,
    FILE_OP_COUNT
} FileOp;

static inline const char *file_op_name(int64_t op)
{
    static const char *const names[] = {"other", "open", "read", "write", "sync", "close"};
    return names[op > 0 && op < FILE_OP_COUNT ? op : 0];
}

typedef enum FileIoFlags {
    FILE_IO_FROM_CACHE = 1, /* a read has one of these two, unless its source is unknown */
    FILE_IO_FROM_DISK = 2,
    FILE_IO_DELETED = 4,    /* the path is the one that the file had */
    FILE_IO_NO_RESULT = 8,  /* its end was not seen */
    FILE_IO_REGISTERED = 16 /* it names its file by a place in the ring's table */
} FileIoFlags;

/* In STREAM_FILE_IO, an operation on a file, on its thread's lane. Unless it has a ring, the thread
 * was inside it from start to end. STREAM_RING_REQUESTS has each io_uring request, whether or not
 * it is about a file, on the lane of its ring. */
typedef struct FileIoRow {
    Span span;
    int64_t op;
    int64_t offset;     /* -1 if it has none */
    int64_t size_bytes; /* asked for */
    int64_t result;     /* bytes moved, a descriptor or zero; or an errno, negated */
    int64_t disk_bytes; /* that it asked of a drive, with read-ahead */
    int64_t flags;
    int64_t stack_id;
    int64_t thread_id;
    int64_t ring_id; /* this and the next four are 0 except for io_uring */
    int64_t slot;    /* the lowest number that no other request in flight had */
    int64_t batch_id;
    int64_t batch_size;  /* the requests that one system call submitted */
    int64_t queue_depth; /* in flight once it was submitted */
    const char *call;    /* "pread64", "page fault", "io_uring readv" */
    const char *path;    /* from the process's own root; empty if unknown */
} FileIoRow;

static inline int64_t file_io_bytes(const FileIoRow *row)
{
    return (row->op == FILE_OP_READ || row->op == FILE_OP_WRITE) && row->result > 0 ? row->result
                                                                                    : 0;
}

/* What the recorder measures over time is stored as counters that belong to no process. */
typedef struct RingRow {
    int64_t id;
    int64_t process_id; /* that first submitted to it */
    int64_t entry_count;
    int64_t depth_counter_id;
} RingRow;

typedef struct DriveRow {
    int64_t id;
    int64_t read_counter_id; /* in MB/s */
    int64_t write_counter_id;
    int64_t depth_counter_id;
    const char *name; /* "nvme0n1" */
} DriveRow;

/* From when a drive was given a request, by any process, until it was done. */
typedef struct DriveRequestRow {
    Span span; /* the lane is the id of a DriveRow */
    int64_t op;
    int64_t size_bytes;
    int64_t queue_depth;
} DriveRequestRow;
