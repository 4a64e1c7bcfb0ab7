/* Tells of a title that dies of a signal: which signal, in which thread, and with what stack. */
#pragma once

#include "record/model/registry.h"

/* The kernel's sources report these two for any thread, and only the title's count. */
void crash_note_signal(Builder *builder, const Thread *thread, int signal_number,
                       bool is_for_thread, int64_t stack_id);
void crash_note_sample(Builder *builder, const Thread *thread, int64_t time_ns, int64_t stack_id);

/* Stores the crash, if the kernel has reported one or `exit_signal` is not 0, and returns its
 * sentence; else NULL. With `was_asked_to_end`, a signal such as Ctrl-C's is no crash. */
char *crash_store(Builder *builder, int exit_signal, bool was_asked_to_end);

/* Says the sentence on stderr, or to the viewer that started this recorder. The stack is read from
 * the finished capture at `path`, which may be NULL. */
void crash_tell(const RecordOptions *options, const char *sentence, const char *path);
