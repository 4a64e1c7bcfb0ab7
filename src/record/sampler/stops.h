/* Samples a running thread by stopping it under ptrace for some microseconds. It is traced for no
 * longer than that, and gets no signal. A system call that the stop cuts short is finished as
 * instrument/patch/continuation.h says. */
#pragma once

#include "record/sampler/observer.h"

/* Asks a thread that is running or ready to stop, if it is owed a sample, and waits a moment for
 * that. Returns whether it did; the thread's reading is then reported with the sample. */
bool stops_request(Observer *observer, WatchedThread *thread);

/* Samples and releases the threads that have stopped. Until the deadline, it waits for the rest: a
 * ready thread stops only once it has a core. */
void stops_serve(Observer *observer, int64_t deadline_ns);

/* Serves until each thread that was asked has stopped or exited, or until the deadline. */
void stops_finish(Observer *observer, int64_t deadline_ns);
