/* The recorder's end of the memory that it shares with a probe. */
#pragma once

#include <pthread.h>

#include "protocol/probe_memory.h"
#include "record/calls/reader.h"
#include "record/events/clock.h"

/* All but `shared` is the recorder's own, or was copied before any hook was written. */
struct HooksMemory {
    ProbeMemory *shared;
    int64_t sandbox_level; /* at the start, which is known to be harmless */
    ProbeForm form;
    TitleClockKind clock_kind;
    unsigned counter_count;
    uint64_t code_start;
    uint64_t code_end;
    uint64_t fast_code_start;
    uint64_t fast_code_end;
    uint64_t landing_origin;
    bool holds_lock;
    pthread_mutex_t locked; /* as it was just after locking */
    double cost_ticks;
    double inner_cost_ticks;
    uint32_t coarse_time;
    int64_t brief_ticks;
    bool spares_brief_calls; /* read and written atomically */
};

/* Lets the probe notice if the calling thread, which must also free the memory, dies. */
void hooks_memory_hold_liveness_lock(HooksMemory *memory);

/* Sets the two costs and `brief_ticks`, which the probe measures before its first call. */
void hooks_memory_read_costs(HooksMemory *memory);

/* From now on the probe only counts most calls of the paths whose calls are very short. */
void hooks_memory_spare_brief_calls(HooksMemory *memory);

/* To be called each millisecond from then on, by one thread. */
void hooks_memory_advance_coarse_time(HooksMemory *memory);

/* Makes the probe pass calls through from now on. */
void hooks_memory_switch_off(HooksMemory *memory);

/* Lets another thread have a dead thread's thread slot. */
void hooks_memory_free_thread_slot(HooksMemory *memory, uint32_t index);

/* hooks_read_procfs.c. Whether the title can map that much more, and keep enough for itself. */
bool hooks_memory_fits(pid_t pid, uint64_t size_bytes);

/* How much of an earlier capture's memory it has mapped. */
uint64_t hooks_memory_mapped_bytes(pid_t pid);

/* Its vDSO's clock_gettime, or 0. */
uint64_t hooks_clock_address(pid_t pid);

/* Fills one entry for each name after --pmc, as a group. Returns how many; 0 after an error. */
unsigned hooks_counters_encode(char **names, struct perf_event_attr *attributes, GError **error);

/* Makes of the first group one for each class of core, and returns how many groups there are. */
unsigned hooks_counters_spread(const char *pmu_folder,
                               struct perf_event_attr groups[][PROBE_COUNTER_LIMIT],
                               unsigned count);

/* Reads shared memory exactly once. */
#define SHARED(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
