/* Whether the process is being recorded, and into which memory. It has one session at a time. */
#pragma once

#include <stdbool.h>

#include "protocol/title_memory.h"
#include "tickscope.h"

/* Changes only under the process's lock, but every event reads it. */
typedef struct Session {
    const uint64_t *doorbell;
    uint64_t generation; /* of the doorbell, when the recorders were last looked for */
    uint64_t epoch;      /* rises when a session begins or ends; never 0 */
    TitleHeader *header; /* NULL while dormant. See buffer.h for how long it stays mapped. */
    uint32_t block_count;
    uint32_t offer_count;
    TitleClockKind clock;
} Session;

extern __attribute__((visibility("hidden"))) Session session;

static inline bool session_is_fresh(void)
{
    const uint64_t *doorbell = __atomic_load_n(&session.doorbell, __ATOMIC_RELAXED);
    return __atomic_load_n(doorbell, __ATOMIC_RELAXED) ==
           __atomic_load_n(&session.generation, __ATOMIC_RELAXED);
}

/* Whether the recorder has finished with the memory, or all of them have declined it. */
bool session_is_spent(const TitleHeader *header);

/* Reads the environment, and opens the gate so that the first event looks for recorders. */
void session_start(void);

/* With the lock held: leaves and joins as need be, if the doorbell has rung or `force` is set. */
void session_update(bool force);

/* With the lock held: whether a recorder is known to want this process. */
bool session_is_wanted(void);

/* If one is: whether it would give the process up to a recorder whose own title that is. */
bool session_keeper_yields(void);

/* With the lock held: leaves the session, whatever its recorder wants. */
void session_abandon(void);
