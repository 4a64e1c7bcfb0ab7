/* Turns the kernel programs' records into tasks, thread states, samples and stacks. */
#pragma once

#include "protocol/kernel.h"
#include "record/tasks.h"

typedef struct BpfRecords {
    Session *session;
    struct KernelControl *control;
    GHashTable *threads; /* by serial */
    LossRow cut_stacks;  /* not yet reported */
} BpfRecords;

/* A BpfHandler. */
void bpf_records_handle(void *records, const struct KernelRecord *record, size_t size_bytes);

/* Takes in what the tasks were doing at the start. `title_memory_fd` may be -1. */
void bpf_records_read_snapshot(BpfRecords *records, int snapshot_fd, int title_memory_fd);
