/* The rows of file I/O: calls, io_uring requests and drives. rows.h has the rules for all rows. */
#pragma once

#include "store/streams/rows.h"

static inline void file_io_clip(void *row, int64_t head_ns, int64_t tail_ns);

// clang-format off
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

/* What the recorder measures over time is stored as counters that belong to no process. */
#define RING_FIELDS(X) \
    X(DELTA(ID("ring")), id, "") \
    X(ID_OF(PROCESSES), process_id, "That first submitted to it") \
    X(INTEGER, entry_count, "") \
    X(ID_OF(COUNTER_NAMES), depth_counter_id, "Requests in flight, in counters")
DICTIONARY_STREAM(RINGS, 29, "rings", RingRow, RING_FIELDS)

/* In STREAM_FILE_IO, an operation on a file, on its thread's lane. Unless it has a ring, the thread
 * was inside it from start to end. STREAM_RING_REQUESTS has each io_uring request, whether or not
 * it is about a file, on the lane of its ring. The fields from `ring_id` to `queue_depth` are 0
 * except for io_uring. */
#define FILE_IO_FIELDS(X) \
    X(ENUM("other", "open", "read", "write", "sync", "close"), op, "") \
    X(DELTA(INTEGER), offset, "Where in the file it began; -1 if it has no offset") \
    X(BYTES, size_bytes, "Bytes asked for") \
    X(INTEGER, result, "Bytes moved, a descriptor or zero; or an errno, negated") \
    X(BYTES, disk_bytes, "Asked of a drive, with read-ahead") \
    X(INTEGER, flags, "") \
    X(ID_OF(STACKS), stack_id, "NULL if none was taken") \
    X(ID_OF(THREADS), thread_id, "") \
    X(ID_OF(RINGS), ring_id, "NULL unless through io_uring") \
    X(INTEGER, slot, "The lowest number that no other request in flight had") \
    X(DELTA(OPTIONAL(INTEGER)), batch_id, "One for each system call") \
    X(OPTIONAL(INTEGER), batch_size, "Requests in its batch") \
    X(INTEGER, queue_depth, "In flight once it was submitted") \
    X(TEXT, call, "'pread64', 'page fault', 'io_uring readv'...") \
    X(OPTIONAL(TEXT), path, "From the process's own root, as it was at the time")
TIMED_STREAM(FILE_IO, 26, "file_io", FileIoRow, FILE_IO_FIELDS, .lanes = STREAM_THREADS,
    .track = "ring_id", .clip = file_io_clip, .things = "file I/O", .cure = "record with --file-io")
ANOTHER_TIMED_STREAM(RING_REQUESTS, 27, "ring_requests", FileIoRow, FILE_IO_FIELDS,
    .lanes = STREAM_RINGS, .track = "slot", .clip = file_io_clip, .things = "io_uring requests",
    .cure = "--file-io records any that are made")

static inline void file_io_clip(void *row, int64_t head_ns, int64_t tail_ns)
{
    (void)head_ns;
    FileIoRow *io = row;
    io->flags |= tail_ns ? FILE_IO_NO_RESULT : 0;
    io->result = tail_ns ? 0 : io->result;
}

static inline int64_t file_io_bytes(const FileIoRow *row)
{
    return (row->op == FILE_OP_READ || row->op == FILE_OP_WRITE) && row->result > 0 ? row->result
                                                                                    : 0;
}

#define DRIVE_FIELDS(X) \
    X(DELTA(ID("drive")), id, "") \
    X(ID_OF(COUNTER_NAMES), read_counter_id, "MB/s, in counters") \
    X(ID_OF(COUNTER_NAMES), write_counter_id, "MB/s, in counters") \
    X(ID_OF(COUNTER_NAMES), depth_counter_id, "Requests in flight, in counters") \
    X(TEXT, name, "'nvme0n1'")
DICTIONARY_STREAM(DRIVES, 30, "drives", DriveRow, DRIVE_FIELDS)

/* From when a drive was given a request, by any process, until it was done. */
#define DRIVE_REQUEST_FIELDS(X) \
    X(ENUM("other", "open", "read", "write", "sync", "close"), op, "") \
    X(BYTES, size_bytes, "") \
    X(INTEGER, queue_depth, "With this one") \
    X(INTEGER, slot, "For drawing: the lowest number, up to 15, that no other request in flight had")
TIMED_STREAM(DRIVE_REQUESTS, 28, "drive_requests", DriveRequestRow, DRIVE_REQUEST_FIELDS,
    .lanes = STREAM_DRIVES, .track = "slot", .is_shown = true, .label = "op",
    .things = "requests to drives",
    .cure = "--file-io records any that are made")
// clang-format on
