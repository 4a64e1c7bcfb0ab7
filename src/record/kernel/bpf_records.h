/* Turns the kernel programs' records into tasks, thread states, samples and stacks. */
#pragma once

#include "builder/tasks.h"
#include "protocol/kernel.h"
#include "record/options.h"

typedef struct FileIo FileIo;

typedef struct BpfRecords {
    const struct Session *session;
    Builder *builder;
    struct Frames *frames;
    const RecordOptions *options;
    struct KernelControl *control;
    GHashTable *threads; /* by serial */
    GHashTable *scripts; /* the latest KERNEL_SCRIPTS record of each core */
    LossRow cut_stacks;  /* not yet reported */
    FileIo *file_io;     /* NULL unless it is recorded */
    bool has_met_32_bit;
} BpfRecords;

/* NULL for a task that is out of scope, or unknown. */
Thread *bpf_records_thread(const BpfRecords *records, uint32_t serial);

/* Returns the id of the stack that follows a record of `size_bytes`, or 0 if none does. */
int64_t bpf_records_store_stack(BpfRecords *records, const Thread *thread,
                                const struct KernelRecord *record, size_t size_bytes);

/* A BpfHandler. */
void bpf_records_handle(void *records, const struct KernelRecord *record, size_t size_bytes);

/* Takes in what the tasks were doing at the start. `title_memory_fd` may be -1. */
void bpf_records_read_snapshot(BpfRecords *records, int snapshot_fd, int title_memory_fd);
