/* Pairs each wait on a fence or a semaphore with the signal that satisfied it. */
#pragma once

#include "record/gpu/work.h"

static inline bool object_is_sync(const Object *object)
{
    return object->kind == GPU_OBJECT_FENCE || object->kind == GPU_OBJECT_SEMAPHORE;
}

void sync_free(struct Sync *sync);

void fences_take_timeline(GpuTitle *title, const Message *message);
void fences_take_reset(GpuTitle *title, const Message *message);
void fences_take_signal(GpuTitle *title, const Message *message);
void fences_take_wait(GpuTitle *title, const Message *message);
void fences_present(GpuTitle *title, const Message *message);

/* `work` does the waiting, and `signaller` the signalling. Either is NULL if it is not timed. */
void fences_submit(GpuTitle *title, const Message *message, Work *work, Work *signaller);

/* For a batch that is done. Only now is it certain that its timeline signals have been submitted.
 */
void fences_find_signals(GpuTitle *title, Work *work);

/* Whether all the batches that it waited for have been stored or abandoned. */
bool fences_are_settled(const Work *work);

/* When the last of its waits was satisfied, or 0. */
int64_t fences_latest_signal_ns(const Work *work);

/* For a batch that has just been stored or abandoned. Empties its waits and wakes. */
void fences_store_links(GpuTitle *title, Work *work);
