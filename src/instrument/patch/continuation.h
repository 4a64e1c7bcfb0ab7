/* Lets a thread finish a system call that a stop has cut short, so that the title sees one whole
 * result at the time when it would have. The thread does so without the recorder, in a few
 * instructions (continuation_code.S) that are put into the unused end of the vDSO or the loader.
 * A call from libc also borrows two bytes of libc's padding, so that the thread can be unwound. */
#pragma once

#include "instrument/patch/tracee.h"

/* For a thread at STOP_INTERRUPT that is about to go on. If its call is unfinished, gives it the
 * registers with which it makes the rest, and returns true. */
bool continuation_begin(Tracee *tracee);

/* For a thread at STOP_INTERRUPT that stays held. Only the kernel gets those registers, so the call
 * is finished if the recorder dies. Returns the registers with which the thread would go on. */
ThreadRegisters continuation_prepare(const Tracee *tracee);

/* For a thread that has stopped on its way out of the kernel. If it was making the rest of a call,
 * gives it the registers of the original call, with all that is done as the result. */
void continuation_undo(Tracee *tracee);
