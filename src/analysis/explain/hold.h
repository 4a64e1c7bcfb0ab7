/* The calls that hold a thread up for a known reason: file operations, and waits for the GPU. */
#pragma once

#include "analysis/query/filter.h"

typedef struct Hold {
    Span span;
    /* "fsync of saves/world.dat", as long as the filter lasts; NULL for the GPU. */
    const char *operation;
    bool only_while_waiting; /* an io_uring request, which holds only a thread that waits */
    int64_t stack_id;
    int64_t work_id; /* the batch that signalled the fence */
    int64_t signal_ns;
} Hold;

/* An array of the Holds that touch `span` on its thread, by their start. */
GArray *holds_new(const Filter *filter, const Span *span);

typedef enum GpuStretchKind {
    STRETCH_OF_WORK,    /* the lane is a queue */
    STRETCH_OF_THREAD,  /* the lane is the thread that had yet to submit or signal */
    STRETCH_OF_HANDOVER /* nothing was left to wait for; the lane is 0 */
} GpuStretchKind;

typedef struct GpuStretch {
    Span span;
    GpuStretchKind kind;
    EventRow work; /* without its further arguments */
} GpuStretch;

/* An array of the GpuStretches that led to the end of a batch, which cover `span`, latest first. */
GArray *gpu_stretches_new(Capture *capture, int64_t work_id, const Span *span);
