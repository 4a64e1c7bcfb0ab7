/* Turns the records of one thread of a title into events, markers, counters and losses. */
#pragma once

#include "record/events/context.h"

void title_context_warn_of_damage(const TitleContext *context);

typedef struct TitleThread TitleThread;

/* The stream becomes its own. */
TitleThread *title_thread_new(const TitleContext *context, TitleStream *stream);

/* Reads towards `until_ns`, which the watermark has passed. Returns TITLE_READ if it stopped short,
 * or TITLE_HELD; `*reached_ticks` then gets how far it has come. */
TitleStatus title_thread_drain(TitleThread *thread, int64_t until_ns, const TitleLimit *limit,
                               uint64_t *reached_ticks);

/* Stores what it has counted as lost so far. */
void title_thread_store_losses(TitleThread *thread);

/* Reads all that is left up to `end_ns`, and ends the events that are open. */
void title_thread_finish(TitleThread *thread, int64_t end_ns);

bool title_thread_is_finished(const TitleThread *thread);

/* It must be finished. */
void title_thread_free(TitleThread *thread);
