/* Lets a source see at which addresses a process's threads were sampled or left their cores, which
 * a stored stack does not say if that is in a hook. */
#pragma once

#include "builder/stacks.h"

typedef enum SightingKind {
    SIGHTING_SAMPLE,
    SIGHTING_OFF_CORE,
    SIGHTING_ON_CORE /* it has no addresses */
} SightingKind;

typedef struct Sighting {
    SightingKind kind;
    int64_t thread_id;
    int64_t time_ns;
    uint64_t pc;         /* in user code; or 0 */
    const uint64_t *pcs; /* of the frames that a stack shows, innermost first */
    size_t depth;
} Sighting;

typedef void ThreadWatcher(void *context, const Sighting *sighting);

/* `watcher` may be NULL. */
void process_code_watch_threads(ProcessCode *code, ThreadWatcher *watcher, void *context);

/* Tells the watcher, with the addresses if `stack_id` is the stack that was last stored. */
void process_code_note_sighting(ProcessCode *code, Sighting sighting, int64_t stack_id);
