/* Holds every thread of a process still. */
#pragma once

#include "instrument/patch/target.h"
#include "instrument/patch/tracee.h"

typedef struct Halt {
    GArray *threads; /* of Tracee, all held */
} Halt;

/* `held`, unless its tid is 0, is a thread that the caller holds already, and which is left out. */
bool halt_begin(Halt *halt, pid_t pid, const Tracee *held, GError **error);
void halt_end(Halt *halt);

/* An array of the places where the threads will go on: where each stands, and where each of its
 * signal handlers will return to. It holds until halt_end. */
GArray *halt_find_resumptions(Halt *halt, const Target *target, Tracee *held);

/* Returns where a thread at `pc` must go, or 0. */
typedef uint64_t PcMover(uint64_t pc, void *context);

void resumptions_move(GArray *resumptions, const Target *target, PcMover *move, void *context);
