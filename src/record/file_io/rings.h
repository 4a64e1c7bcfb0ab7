/* Pairs io_uring submissions with their completions, and gathers them into batches. */
#pragma once

#include "builder/tasks.h"
#include "record/file_io/paths.h"

typedef struct Rings Rings;

/* It counts reads and writes whose offset is not known in `lost_offsets`, and reads that may have
 * asked a drive for data unseen in `lost_disk_bytes`. */
Rings *rings_new(Builder *builder, FilePaths *paths, LossRow *lost_offsets,
                 LossRow *lost_disk_bytes);

/* A thread is in io_uring_enter between these two. `disk_bytes` is as in the kernel's records. */
void rings_begin_batch(Rings *rings, const Thread *thread, int64_t stack_id);
void rings_end_batch(Rings *rings, const Thread *thread, uint32_t disk_bytes);

/* Requests that complete in their batch before their thread sleeps came from the page cache. */
void rings_note_sleep(Rings *rings, const Thread *thread);

void rings_submit(Rings *rings, const Thread *thread, const struct KernelRequest *sent);

/* `thread` is the one that posted it, or NULL. */
void rings_complete(Rings *rings, const Thread *thread, const struct KernelRequest *sent);
void rings_charge(Rings *rings, const struct KernelRequest *sent);

/* Writes the requests in flight as if they ended then. */
void rings_write_open_spans(const Rings *rings, Writer *writer, int64_t end_ns);

void rings_finish(Rings *rings, int64_t end_ns);
