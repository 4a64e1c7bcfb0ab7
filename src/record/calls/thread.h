/* One thread's records. They move from its ring into a spool at once, and wait there until it is
 * known whether they are to be skipped or stored. */
#pragma once

#include "record/calls/paths.h"
#include "record/events/brackets.h"
#include "store/write/event_lane.h"

/* Among a thread's records: those before `position`, up to `ticks`. Positions count words. */
typedef struct Bound {
    uint64_t ticks;
    uint64_t position;
} Bound;

#define ANY_POSITION UINT64_MAX

/* The thread's latest outermost call of the function that --function names. */
typedef struct Scout {
    uint64_t position; /* of the next record to look at */
    uint32_t depth;
    uint32_t trigger_depth;   /* 0 while there is no such call */
    int64_t paused_ticks;     /* in it */
    uint64_t fiber;           /* that was last named */
    uint64_t suspended_fiber; /* in which the call is suspended, or has been; else 0 */
    uint32_t resumed_depth;   /* of such a call, any thread's, that goes on here; else 0 */
    Bound start;
    Bound end; /* its ticks are 0 until a call that was slow enough has ended */
} Scout;

typedef struct OpenCall {
    uint32_t number;
    uint32_t cpu;
    uint32_t node;
    bool is_partial;      /* it began before what is stored of it */
    int64_t start_ticks;  /* on the thread's own clock */
    int64_t paused_ticks; /* the thread's total when it began */
} OpenCall;

typedef struct EarlyCalls {
    uint32_t count;
    uint32_t open_count; /* when the stack was last looked at */
    bool is_gone;
    uint64_t from_ticks;
    uint64_t until_ticks[EARLY_CALL_LIMIT]; /* when each was last seen open */
    EarlyCall calls[EARLY_CALL_LIMIT];
} EarlyCalls;

typedef struct HookedThread {
    HooksContext *context;
    Thread *thread;
    int64_t id;
    uint32_t
        thread_slot_index; /* 0 before it has one, and once it is dead and its thread slot freed */
    bool is_dead;
    uint64_t lost_count; /* that has been reported */

    GArray *spool;
    uint64_t spool_position; /* of its first word */
    uint64_t position;       /* of the next record to skip or store */
    Scout scout;

    OpenCall *calls; /* the first is no call, and has the root node */
    uint32_t depth;
    uint32_t early_depth; /* how many of them the probe does not know of */
    EarlyCalls *early;    /* or NULL */
    uint32_t capacity;
    uint32_t cpu;
    int64_t paused_ticks;
    uint64_t counts[PROBE_COUNTER_LIMIT];

    /* While it stores; each of the first three only if the capture has such a thing. */
    Paths *paths;
    EventLane *lane;
    BracketLane *brackets;
    bool is_storing;
    uint64_t trigger_position;
    uint64_t latest_ticks;
    ClockSegment segment;
    int64_t off_core_ns;
    int64_t off_core_until_ns;
    LossRow too_deep;
} HookedThread;

/* The claim on `thread` becomes its own. */
HookedThread *hooked_thread_new(HooksContext *context, Thread *thread);

/* It must not be storing. */
void hooked_thread_free(HookedThread *thread);

static inline uint64_t hooked_thread_waiting_words(const HookedThread *thread)
{
    return thread->spool_position + thread->spool->len - thread->position;
}

static inline const uint64_t *hooked_thread_word(const HookedThread *thread, uint64_t position)
{
    return (const uint64_t *)thread->spool->data + (position - thread->spool_position);
}

/* Empties the ring into the spool. */
void hooked_thread_take(HookedThread *thread);

/* Adds a record that ends all open calls, after the last one of a thread that has died. */
void hooked_thread_take_death(HookedThread *thread, uint64_t ticks);

/* The time of the spool's last record, if that is before `ticks`; else `ticks`. */
uint64_t hooked_thread_spooled_until(const HookedThread *thread, uint64_t ticks);

/* Skips or stores records. Returns false if it stopped short, after `most_words`. */
bool hooked_thread_read(HookedThread *thread, Bound bound, uint64_t most_words);

/* The calls that are open are stored as beginning, or as ending, at `ticks`. `paths` may be NULL.
 */
void hooked_thread_start_storing(HookedThread *thread, Paths *paths, uint64_t ticks);
void hooked_thread_stop_storing(HookedThread *thread, uint64_t ticks);

/* For a new thread, which has had these open since `ticks`. */
void hooked_thread_add_early_calls(HookedThread *thread, const EarlyCall *calls, uint32_t count,
                                   uint64_t ticks);

/* Looks at the thread's stack; `ticks` is now. */
void hooked_thread_check_early_calls(HookedThread *thread, uint64_t ticks);

/* Adds the time that the open calls have had until `ticks` to their nodes, `factor` times. */
void hooked_thread_add_open_time(const HookedThread *thread, uint64_t ticks, int factor);
