/* What the probe's files share. A signal handler may run hooked code between any two instructions,
 * and may never return; only code that rearranges a thread's open calls blocks signals. */
#pragma once

#include <linux/futex.h>
#include <stddef.h>

#include "probe/system.h"
#include "protocol/probe_memory.h"

#define EXPORTED __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For what stub.S calls, on a stack of any alignment. */
#define PRESERVING __attribute__((no_caller_saved_registers))

/* Two frames this close are taken to be on one stack. */
#define NEAR_BYTES 0x3000

#pragma GCC visibility push(hidden)

typedef struct ProbeThread {
    ProbeSeat *seat; /* of the running capture, an earlier one, or none */
    const uint32_t *cpu_address;
    uint64_t stack_top;
    uint64_t stack_floor;    /* the lowest address known to be of the thread's own stack */
    uint64_t stack_boundary; /* the highest one known to lie below it */
    bool swaps_contexts;     /* then changes of stack need no guessing */
} ProbeThread;

/* The kernel zeroes this page in a forked child, which therefore records nothing. */
typedef struct Live {
    _Alignas(PAGE_BYTES) ProbeMemory *memory;
    size_t size_bytes; /* 0 while there is no capture */
    long pid;
    bool has_parked;
    bool is_measured;
} Live;

/* What the stub has put below the return address. */
typedef struct Passage {
    uint64_t rdi;
    uint64_t rsi;
    union {
        const ProbeHook *hook; /* on the way in */
        uint64_t body;         /* on the way out */
    };
    uint64_t landing;
    uint64_t rax;
    uint64_t return_address;
} Passage;

typedef enum Way {
    WAY_SLOW,
    WAY_LAND, /* the body is to be called from the landing */
    WAY_JUMP, /* or to return as it would have */
    WAY_RETURN = WAY_LAND,
    WAY_AGAIN = WAY_JUMP /* another call has the same slot */
} Way;

extern __thread ProbeThread probe_thread __attribute__((tls_model("initial-exec")));
extern Live probe_live;
extern uint64_t probe_return_addresses[PROBE_LANDING_LIMIT];

/* Memory is never unmapped, so no two captures' seats have one address. */
INLINE bool seat_is_live(const ProbeSeat *seat)
{
    return (uintptr_t)seat - (uintptr_t)probe_live.memory < probe_live.size_bytes;
}

INLINE bool recorder_has_died(const ProbeMemory *memory)
{
    return LOAD(memory->recorder_lock[0]) & FUTEX_OWNER_DIED;
}

/* stub.S */
extern const char probe_landings[], probe_phantom[], probe_search_frame[], probe_exit[];
void probe_return(void);
void probe_measured(void);

/* fast.c, slow.c. */
void fast_choose(ProbeForm form);
PRESERVING Way probe_enter_slowly(Passage *passage);
PRESERVING void probe_leave_slowly(uint64_t slot);

/* seat.c */
bool capture_is_on(void);

/* Ends a capture whose recorder is gone, and frees its pages. */
void capture_drop(ProbeMemory *memory);

/* Returns the calling thread's seat, or NULL if nothing is recorded for it. */
ProbeSeat *seat_find(void);
void seat_take_up(ProbeSeat *seat);
uint64_t clock_ticks(void);

/* Sleeps for a moment. Returns false if the recorder is not worth waiting for any more. */
bool await_recorder(unsigned *round);

/* A stretch of the probe's own work, which is charged to no function. */
typedef struct Pause {
    ProbeSeat *seat;
    ProbeForm form;
    int64_t since_ticks; /* on the thread's own clock, which stands still meanwhile */
} Pause;

/* record.c. Calls may be opened and closed right after a lap, or after the pause. */
Pause pause_begin(ProbeSeat *seat, ProbeForm form);
void pause_lap(Pause *pause);
void pause_end(Pause *pause);

/* Before a fiber's calls are suspended or resumed. It is known by its outermost slot. */
void note_fiber(const Pause *pause, uint64_t slot);

/* Makes ready for a call inside the innermost one. Returns false if there is no room for it. */
bool call_prepare(const Pause *pause, uint32_t number, ProbeCall *call);
void call_open(const Pause *pause, const ProbeCall *call, ProbeKind kind);
void call_close(const Pause *pause, bool is_suspended);

/* The innermost call that is whole, or else the seat's first. */
ProbeCall *call_innermost(ProbeSeat *seat);

/* tree.c. These return 0 if the tree is full. */
uint32_t tree_add_root(void);
uint32_t tree_find_or_add(const ProbeSeat *seat, uint32_t parent, uint32_t number, uint32_t cpu);

/* stacks.c. The thread goes on with the slot `slot` as its innermost one: closes the calls that it
 * has left behind, and suspends and resumes those of fibers. */
void stacks_settle(Pause *pause, uint64_t slot);
void stacks_swap(Pause *pause, uint64_t slot);

/* The same for a jump to the stack pointer `target`, which may be out of the probe itself. */
void stacks_jump(Pause *pause, uint64_t target);

/* As read(2) gives a group. */
typedef struct CounterValues {
    uint64_t count;
    uint64_t values[PROBE_COUNTER_LIMIT];
} CounterValues;

/* counters.c */
void counters_open(const ProbeSeat *seat);
void counters_close(const ProbeSeat *seat);
void counters_close_descriptors(void);
bool counters_read(const ProbeSeat *seat, CounterValues *counts);

/* cost.c. Signals must be blocked, and the thread must have no seat. */
void cost_measure(ProbeMemory *memory);

/* roles.c. May answer for the function, by changing the passage. */
void role_play(ProbeRole role, Passage *passage);

#pragma GCC visibility pop
