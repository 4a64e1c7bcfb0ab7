/* Answers the requests of target/probe/permits.c, and keeps the title's deadline ahead. It has a
 * thread of its own, since the title's threads spin until they are answered and would starve a busy
 * one. */
#pragma once

#include "record/calls/memory.h"

typedef struct Permits Permits;

/* The memory must outlast it. */
Permits *permits_new(HooksMemory *memory);
void permits_free(Permits *permits);

/* The reader is still at work. `tick_ns` is the length of the probe's tick. */
void permits_note_progress(Permits *permits, double tick_ns);

/* `tid` is the recorder's number for the thread slot's thread, or 0 once that is dead. */
void permits_set_thread(Permits *permits, uint32_t thread_slot_index, pid_t tid);

/* Ends the wait of the thread slot's thread, whose ring has just been emptied. */
void permits_wake(Permits *permits, uint32_t thread_slot_index);
