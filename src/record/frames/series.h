/* Stores frames that are not events. A series is one process's frames of one source and name. */
#pragma once

#include "builder/tasks.h"
#include "store/streams/rows_frames.h"

typedef struct Frames Frames;

Frames *frames_new(Builder *builder);

/* Stores the frames that the capture's end cuts short, and frees. */
void frames_finish(Frames *frames, int64_t end_ns);

/* Notes the open frames as unfinished, so that a trigger sees one that hangs. */
void frames_checkpoint(Frames *frames);

/* Ends a frame of a series, and begins the next. An empty `name` is the main series of marks. */
void frames_mark(Frames *frames, Thread *thread, int64_t time_ns, SiteSource source,
                 const char *name);

/* Reports a call of a present function; a process's calls must come in order of time. `key` is the
 * same for all calls of one function for one window, and not 0. Frames follow one key, until
 * another comes twice without it. So a present inside a present, or of a second window, counts
 * once. */
void frames_present(Frames *frames, Thread *thread, int64_t time_ns, uint64_t key);

/* A turn of a thread's loop. `off_core_ns` is the thread's running total of time off a core. */
void frames_begin_turn(Frames *frames, Thread *thread, int64_t time_ns, int64_t off_core_ns);
void frames_end_turn(Frames *frames, Thread *thread, int64_t time_ns, int64_t off_core_ns);

/* How many marks, calls, presents or turns have been reported. */
int64_t frames_report_count(const Frames *frames, SiteSource source);

/* The thread's total time off a core up to a time that is not past the watermark. */
int64_t frames_off_core_ns(const Thread *thread, int64_t time_ns);
