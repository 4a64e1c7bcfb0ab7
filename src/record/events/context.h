/* What the threads of one title's memory share. */
#pragma once

#include "record/events/clock.h"
#include "record/events/names.h"
#include "record/gpu/title.h"
#include "record/model/registry.h"

typedef struct TitleContext {
    Session *session;
    TitleNames *names;
    GHashTable *threads_by_id; /* of all titles; a lane takes events from one stream at a time */
    Process *process;
    GpuTitle *gpu;
    struct MovingWork *work; /* see actions.h */
    const TitleClock *clock;
    size_t memory_bytes;
    int64_t joined_ns;      /* a thread that starts later has all of its events in this memory */
    bool has_whole_program; /* so have all threads: the program began after the recorder did */
} TitleContext;

static inline Writer *title_context_writer(const TitleContext *context)
{
    return context->session->builder->writer;
}
