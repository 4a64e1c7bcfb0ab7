/* What the probe's files share. A signal handler may run hooked code between any two instructions,
 * and may never return. To block signals would take a system call. */
#pragma once

#include <linux/futex.h>
#include <stddef.h>
#include <time.h>

#include "protocol/probe_memory.h"
#include "protocol/probe_offsets.h"
#include "target/common/system.h"

#define EXPORTED __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For what probe_stub.S calls, on a stack of any alignment. */
#define PRESERVING __attribute__((no_caller_saved_registers))

/* For code that runs outside pauses, as probe_stub.S does. The samples that fall in it tell the
 * recorder what hooks really cost. */
#define FAST_CODE __attribute__((section("probe_fast")))

#define STACK_LIMIT_BYTES (UINT64_C(1) << 30)

/* How far below the code that it interrupts a signal handler is taken to reach. */
#define HANDLER_REACH_BYTES 0x20000

#pragma GCC visibility push(hidden)

typedef struct Stack {
    uint64_t start;
    uint64_t size_bytes;
} Stack;

typedef struct ProbeThread {
    uint64_t capture_number; /* that it joined last, and to which the next seven belong */
    ProbeThreadSlot *thread_slot;
    ProbeCall *calls;
    uint32_t depth_limit; /* the highest index of `calls` */
    ProbeLoss absence;    /* why it is not recorded, if it is not */
    uint64_t *ring;
    uint64_t ring_mask;
    const uint32_t *cpu_address;
    uint64_t touched_until; /* these two are positions in the ring */
    uint64_t first_lap_end;
    Stack own_stack;
    Stack signal_stack;  /* as last seen */
    bool swaps_contexts; /* then changes of stack need no guessing */

    /* Sections; see section_begin. */
    uint64_t moving_frame;   /* `calls` or `ring` is changing, so a handler's calls are lost */
    uint64_t settling_frame; /* calls are being closed or resumed, so a handler's only nest */
} ProbeThread;

typedef int ClockReader(clockid_t clock, struct timespec *time);

/* The kernel zeroes this page in a forked child, which therefore records nothing. */
typedef struct Live {
    _Alignas(PAGE_BYTES) ProbeMemory *memory;
    uint64_t capture_number; /* 0 while there is no capture; then `memory` may be unmapped */
    ProbeNode *nodes;        /* these three lie in `memory` */
    uint64_t *words;
    const uint32_t *recorder_lock;
    long pid;
    uint64_t main_stack_bytes;
    ClockReader *read_clock;
    bool has_parked;
    bool is_measured;
    bool is_reserving;
    bool lacks_clock; /* new threads may have inherited a ban on reading the TSC */
    _Alignas(64) uint32_t caller_count; /* of threads after system_calls_begin */
} Live;

/* What the stub has put below the return address. */
typedef struct Passage {
    uint64_t argument1;
    uint64_t argument2;
    union {
        const ProbeHook *hook; /* on the way in */
        uint64_t body;         /* on the way out */
    };
    uint64_t landing;
    uint64_t result;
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

INLINE bool thread_has_joined(void)
{
    return probe_thread.capture_number == probe_live.capture_number;
}

INLINE bool stack_holds(const Stack *stack, uint64_t address)
{
    return address - stack->start < stack->size_bytes;
}

/* A section is a stretch of the probe's work that a signal handler's calls must know of. It is
 * marked with its stack pointer, so that the mark lapses if a handler has jumped out of it. */
INLINE void section_begin(uint64_t *frame)
{
    STORE(*frame, stack_pointer());
    in_order();
}

INLINE void section_end(uint64_t *frame)
{
    STORE(*frame, 0);
}

INLINE bool section_is_interrupted(uint64_t *frame)
{
    uint64_t here = stack_pointer();
    const Stack *signal_stack = &probe_thread.signal_stack;
    if (*frame && *frame - here >= HANDLER_REACH_BYTES &&
        (!stack_holds(signal_stack, here) || stack_holds(signal_stack, *frame)))
        section_end(frame);
    return *frame;
}

INLINE bool recorder_has_died(const ProbeMemory *memory)
{
    return LOAD(memory->recorder_lock[0]) & FUTEX_OWNER_DIED;
}

/* probe_stub.S */
extern const char probe_landings[], probe_phantom[], probe_search_frame[], probe_exit[];
void probe_return(void);
void probe_measured(void);

/* probe_tree.S */
PRESERVING Way probe_enter_tree(Passage *passage);
PRESERVING Way probe_leave_counted(uint64_t slot);

/* fast.c, slow.c. */
PRESERVING Way probe_enter_for_tree(Passage *passage);
PRESERVING Way probe_enter_for_streams(Passage *passage);
PRESERVING Way probe_leave_for_tree(uint64_t slot);
void fast_choose(ProbeForm form);
/* Once most calls are only counted. */
void fast_expect_counted_calls(void);
/* The stub leaves the second and third arguments as the hooked function got them. */
PRESERVING Way probe_enter_slowly(Passage *passage, uint64_t argument2, uint64_t argument3);
PRESERVING void probe_leave_slowly(uint64_t slot);

/* thread_slot.c */
bool capture_is_on(void);

/* Returns the calling thread's thread slot, or NULL if nothing is recorded for it. */
ProbeThreadSlot *thread_slot_find(void);
void thread_slot_take_up(ProbeThreadSlot *thread_slot);
uint64_t clock_ticks(void);

/* Nothing more of the thread is recorded in this capture. */
void thread_slot_give_up(ProbeLoss absence);

/* With NULL for a thread slot that thread_slot_find did not give, the cause is the reason for that.
 */
void thread_slot_count_loss(ProbeThreadSlot *thread_slot, ProbeLoss loss);

/* pools.c. Maps the file in place of any earlier one. Returns its address, or minus errno. */
long pools_map(long fd);
void pools_unmap(void);

/* Grows the pool's mapping to that size, if it can. */
void pool_reserve(ProbeThreadSlot *thread_slot, ProbePool pool, uint64_t size_bytes);

/* Returns the index of the first of `count` fresh items, or 0. What is optional leaves some room.
 */
uint32_t pool_take(ProbeThreadSlot *thread_slot, ProbePool pool, uint32_t count, bool is_optional);

/* permits.c. Each system call during a capture lies between these two. The first returns false once
 * the third has been called, which waits for those that are under way. */
bool system_calls_begin(void);
void system_calls_end(void);
void system_calls_forbid(void);

bool permit_growth(ProbeThreadSlot *thread_slot, uint64_t size_bytes);

/* Waits a moment for room in the ring. Returns false if the recorder is not worth waiting for. */
bool await_recorder(ProbeThreadSlot *thread_slot);

/* room.c. The first gives a thread slot its first blocks, and the second makes them the thread's.
 */
bool room_take(ProbeThreadSlot *thread_slot, ProbeForm form);
void room_use(ProbeThreadSlot *thread_slot);

/* For one more call. */
ProbeLoss calls_make_room(ProbeThreadSlot *thread_slot);
ProbeLoss ring_make_room(ProbeThreadSlot *thread_slot);
bool ring_has_room_for_notes(const ProbeThreadSlot *thread_slot);

/* A stretch of the probe's own work, which is charged to no function. */
typedef struct Pause {
    ProbeThreadSlot *thread_slot;
    ProbeForm form;
    int64_t since_ticks; /* on the thread's own clock, which stands still meanwhile */
} Pause;

/* record.c. Calls may be opened and closed right after a lap, or after the pause. */
Pause pause_begin(ProbeThreadSlot *thread_slot, ProbeForm form);
void pause_lap(Pause *pause);
void pause_end(Pause *pause);

/* Before a fiber's calls are suspended or resumed. It is known by its outermost slot. */
void note_fiber(const Pause *pause, uint64_t slot);

/* Makes ready for a call inside the innermost one. */
ProbeLoss call_prepare(const Pause *pause, uint32_t number, ProbeCall *call);
void call_open(const Pause *pause, const ProbeCall *call, ProbeKind kind);
void call_close(const Pause *pause, bool is_suspended);

/* The innermost call that is whole, or else the thread slot's first. */
ProbeCall *call_innermost(const ProbeThreadSlot *thread_slot);

/* Whether what call_innermost gave is a call. */
INLINE bool call_is_open(const ProbeCall *call)
{
    return call->slot && call != probe_thread.calls;
}

/* tree.c. The node for a call from `caller`, or 0 if there is no room for any. */
uint32_t tree_find_or_add(ProbeThreadSlot *thread_slot, const ProbeCall *caller, uint32_t number,
                          uint16_t cpu);

/* Returns 0 if there is no room. */
uint32_t tree_add_root(ProbeThreadSlot *thread_slot);

/* stacks.c. The thread goes on with the slot `slot` as its innermost one: closes the calls that it
 * has left behind, and suspends and resumes those of fibers. */
void stacks_settle(Pause *pause, uint64_t slot);
void stacks_swap(Pause *pause, uint64_t slot);

/* The same for a jump to the stack pointer `target`, which may be out of the probe itself. */
void stacks_jump(Pause *pause, uint64_t target);

/* For a call that may be of a signal handler on a stack of its own. */
void stacks_notice_handler(uint64_t slot);

/* As read(2) gives a group. */
typedef struct CounterValues {
    uint64_t count;
    uint64_t values[PROBE_COUNTER_LIMIT];
} CounterValues;

/* counters.c */
void counters_open(const ProbeThreadSlot *thread_slot);
void counters_close(const ProbeThreadSlot *thread_slot);
void counters_close_descriptors(void);
bool counters_read(const ProbeThreadSlot *thread_slot, CounterValues *counts);

/* cost.c. Signals must be blocked. */
void cost_measure(ProbeMemory *memory);

/* roles.c. May answer for the function, by changing the passage. */
void role_play(ProbeRole role, Passage *passage, uint64_t argument3);

#pragma GCC visibility pop
