/* Samples a running thread by stopping it under ptrace for some microseconds. It is traced for no
 * longer than that, and gets no signal. A system call that the stop cuts short is finished as
 * instrument/patch/continuation.h says. */
#pragma once

#include "record/sampler/watched.h"

/* Asks a thread that is running or ready to stop, if it is owed a sample. Returns whether it did;
 * the thread's reading is then reported with the sample. */
bool stops_request(Observer *observer, WatchedThread *thread);

/* Samples and releases the threads that have stopped. Until the deadline, it waits for the rest: a
 * ready thread stops only once it has a core. */
void stops_serve(Observer *observer, int64_t deadline_ns);

void stops_release_all(Observer *observer);

/* For the loop, with the lock held. An exec waits until the tracer has collected the threads that
 * it killed, and the observer may be waiting for that exec in order to seize another thread. */
void stops_collect_dead(Observer *observer);
