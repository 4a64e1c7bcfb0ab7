/* Holds every thread of a process still. */
#pragma once

#include "patch/tracee.h"

typedef struct Halt {
    GArray *threads; /* of Tracee, all held */
} Halt;

/* `held`, if not NULL, is a thread that the caller holds already, and which is left out. */
bool halt_begin(Halt *halt, pid_t pid, const Tracee *held, GError **error);
void halt_end(Halt *halt);
