/* A second process, which sleeps, and saves the flight recorder's ring if the recorder is killed.
 */
#pragma once

#include "record/options.h"
#include "record/output.h"
#include "store/write/ring.h"

/* In memory that both processes share. */
typedef struct Keeper {
    SharedRing ring;
    _Atomic int64_t from_ns; /* of the stretch that it would save */
    _Atomic int next_number; /* of that save; 0 if there is nothing to save */
    int lifeline_fd;         /* the recorder's end of a pipe, whose closing wakes the keeper */
} Keeper;

/* Forks, so call it before any thread starts, and before this process adopts orphans. Returns NULL
 * if the recording has no ring to save, or the keeper cannot be started. */
Keeper *keeper_start(const RecordOptions *options, const Output *output);

/* Has it exit without saving. */
void keeper_dismiss(Keeper *keeper);
