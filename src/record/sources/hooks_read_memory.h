/* The recorder's end of the memory that it shares with a probe. */
#pragma once

#include <pthread.h>

#include "protocol/probe_memory.h"
#include "record/sources/hooks_read.h"
#include "record/sources/title_clock.h"

/* All but `shared` is the recorder's own, or was copied before any hook was written. */
struct HooksMemory {
    ProbeMemory *shared;
    ProbeForm form;
    TitleClockKind clock_kind;
    unsigned counter_count;
    uint64_t code_start;
    uint64_t code_end;
    uint64_t landing_origin;
    bool holds_lock;
    pthread_mutex_t locked; /* as it was just after locking */
    double cost_ticks;
    double inner_cost_ticks;
};

/* Lets the probe notice if the calling thread, which must also free the memory, dies. */
void hooks_memory_vouch(HooksMemory *memory);

/* Sets the two costs, which the probe measures before its first call. */
void hooks_memory_read_costs(HooksMemory *memory);

/* Makes the probe pass calls through from now on. */
void hooks_memory_switch_off(HooksMemory *memory);

/* Zeroes a dead thread's seat, and lets another thread have it. */
void hooks_memory_free_seat(HooksMemory *memory, uint32_t index);

/* Fills one entry for each name after --pmc, as a group. Returns how many; 0 after an error. */
unsigned hooks_counters_encode(char **names, struct perf_event_attr *attributes, GError **error);

/* Reads shared memory exactly once. */
#define SHARED(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
