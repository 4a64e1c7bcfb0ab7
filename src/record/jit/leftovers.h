/* Removes the files that a launch's switches have runtimes write while no capture looks after them,
 * as during --delay. */
#pragma once

#include "record/jit/switches.h"
#include "record/launch.h"

typedef struct JitLeftovers JitLeftovers;

/* Both must outlive it. */
JitLeftovers *jit_leftovers_new(const JitSwitches *switches, const Launch *launch);

/* Call it often. Notes the runtimes in the tree, and removes the files of those that have left. */
void jit_leftovers_look(JitLeftovers *leftovers);

/* A capture has begun, and removes the files of the processes that are still there. */
void jit_leftovers_hand_over(JitLeftovers *leftovers);

/* Removes the files that have not been handed over. */
void jit_leftovers_free(JitLeftovers *leftovers);
