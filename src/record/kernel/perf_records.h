/* Turns perf_event's records into tasks, thread states, samples and stacks. */
#pragma once

#include "arch/kernel.h"
#include "record/kernel/perf_ring.h"

#define PERF_STACK_SAMPLE (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

typedef struct PerfRecords {
    Builder *builder;
    LossRow cut_stacks; /* not yet reported */
} PerfRecords;

/* A PerfHandler, whose context is a PerfRecords. */
void perf_records_handle(void *context, const struct perf_event_header *header,
                         const PerfOrigin *origin, const void *body);
