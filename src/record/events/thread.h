/* Turns the records of one thread of a title into events, markers, counters and losses. */
#pragma once

#include "record/events/clock.h"
#include "record/events/names.h"
#include "record/gpu/title.h"
#include "record/model/registry.h"

/* What the threads of one title's memory share. */
typedef struct TitleContext {
    Session *session;
    TitleNames *names;
    GHashTable *threads_by_id; /* of all titles; a lane takes events from one stream at a time */
    Process *process;
    GpuTitle *gpu;
    const TitleClock *clock;
    size_t memory_bytes;
    int64_t joined_ns;      /* a thread that starts later has all of its events in this memory */
    bool has_whole_program; /* so have all threads: the program began after the recorder did */
} TitleContext;

void title_context_warn_of_damage(const TitleContext *context);

typedef struct TitleThread TitleThread;

/* The stream becomes its own. */
TitleThread *title_thread_new(const TitleContext *context, TitleStream *stream);

/* Reads towards `until_ns`, which the watermark has passed. Returns true if it stopped short. */
bool title_thread_drain(TitleThread *thread, int64_t until_ns, const TitleLimit *limit);

/* Reads all that is left up to `end_ns`, and ends the events that are open. */
void title_thread_finish(TitleThread *thread, int64_t end_ns);

bool title_thread_is_finished(const TitleThread *thread);

/* It must be finished. */
void title_thread_free(TitleThread *thread);
