/* Lets a source see at which address each sample of a process fell, which a stored stack does not
 * say if that is in a hook. */
#pragma once

#include "builder/stacks.h"

typedef void SampleWatcher(void *context, int64_t time_ns, uint64_t pc);

/* `watcher` may be NULL. */
void process_code_watch_samples(ProcessCode *code, SampleWatcher *watcher, void *context);

/* Says that the stack that was last stored for this process is a sample's. */
void process_code_note_sample(ProcessCode *code, int64_t time_ns);
