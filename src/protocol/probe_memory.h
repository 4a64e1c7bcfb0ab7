/* The memory that the probe shares with a recorder for one capture. Assembly may include this.
 *
 * The recorder calls PROBE_CREATE_SYMBOL(stamp), which returns a descriptor or minus errno; maps
 * that and fills in the settings; and calls PROBE_START_SYMBOL(descriptor), which closes it and
 * returns 0 or minus errno. The title maps only the start of each pool, and more as it is used.
 *
 * The next capture's memory takes the same addresses, while a thread may still stand inside the
 * probe. So the probe survives the memory's being zeroed or replaced at any instant: the memory
 * holds no pointers, each pool holds one type, and everything has a dummy at 0. */
#pragma once

/* A hooked call returns to a landing, chosen by its return address. The table from landing to
 * return address only grows, so it serves to unwind any stack, or a copy of one, at any later time.
 * Landings are numbered downwards from an origin, and those below the first do not exist. */
#define PROBE_LANDING_HOMES 0x40000
#define PROBE_LANDING_FIRST 2
#define PROBE_LANDING_LIMIT (PROBE_LANDING_FIRST + PROBE_LANDING_HOMES)
#define PROBE_LANDING_BYTES 9
#define PROBE_LANDING_CALL_BYTES 4

/* Thunks share out copies of the stub. A processor predicts the stub's jump to a landing badly once
 * that has more than a few targets, which costs a fifth of a hook. */
#define PROBE_STUB_COUNT 32
#define PROBE_STUB_BYTES 128

/* A call that is only counted notes the coarse time, which the recorder advances by a step each
 * millisecond. The lowest values are no coarse times, and mark the calls that are timed. */
#define PROBE_CUT_CALL 0 /* which belongs in no bar; this and the next serve as masks for a bar */
#define PROBE_WHOLE_CALL 0xff
#define PROBE_COARSE_STEP 0x100
#define PROBE_COARSE_HISTORY 4096 /* steps */

#ifndef __ASSEMBLER__
#include <linux/perf_event.h>
#include <stddef.h>

#include "arch/abi.h"
#include "protocol/probe.h"

#define PROBE_CREATE_SYMBOL "tickscope_probe_create"
#define PROBE_START_SYMBOL "tickscope_probe_start"
#define PROBE_STOP_SYMBOL "tickscope_probe_stop"   /* closes the counters' descriptors too */
#define PROBE_UNMAP_SYMBOL "tickscope_probe_unmap" /* later, once no thread is in the probe */
#define PROBE_FILE_NAME "tickscope-probe"

/* A title keeps the probe that it loaded first, which may be of another version. Raise the first
 * term with any change to this file or to probe.h. */
#define PROBE_STAMP ((UINT64_C(9) << 48) + sizeof(ProbeMemory))

#define PROBE_MEASURING_THREAD_SLOT 1
#define PROBE_FIRST_THREAD_SLOT 2
#define PROBE_THREAD_SLOT_LIMIT 16384
#define PROBE_DEPTH_LIMIT (1 << 15)
#define PROBE_RING_WORDS (1 << 19) /* of a ring that is fully grown */
#define PROBE_BUCKET_COUNT (1 << 21)
#define PROBE_HOME_COUNT (1 << 19)
#define PROBE_UNFOLDED_LIMIT (1 << 18) /* of nodes; recursion is folded in later ones */
#define PROBE_RECURSION_REACH 1024     /* how many open calls are searched for a function */
#define PROBE_PATH_LIMIT (1 << 22)
#define PROBE_NODE_LIMIT (PROBE_PATH_LIMIT + (1 << 20))
#define PROBE_WORD_LIMIT (1 << 26)
#define PROBE_CALL_LIMIT (1 << 22)
#define PROBE_BAR_COUNT 192
#define PROBE_BAR_LIMIT_TICKS (UINT64_C(2) << PROBE_BAR_COUNT / 4)
#define PROBE_COUNTER_LIMIT 16
#define PROBE_PMU_LIMIT 3
#define PROBE_PARKED_LIMIT (1 << 17)

typedef enum ProbeForm {
    PROBE_OFF,
    PROBE_TREE,   /* the title adds up its calls */
    PROBE_STREAMS /* each thread writes records */
} ProbeForm;

/* A record:   63                24 23   21 20       0
 *             | low bits of ticks | kind |  number  | */
#define PROBE_KIND_SHIFT 21
#define PROBE_TICKS_SHIFT 24
#define PROBE_NUMBER_MASK (PROBE_HOOK_LIMIT - 1)

typedef enum ProbeKind {
    PROBE_EXIT,   /* number: 1 if the call is only suspended */
    PROBE_ENTER,  /* number: the hook */
    PROBE_RESUME, /* number: the hook, whose call has been counted before */
    PROBE_DEPTH,  /* number: how many calls are still open */
    PROBE_PAUSE,  /* number: how long the pause that ends now was; see probe_pause_ticks */
    PROBE_CPU,    /* number: the core of the calls that follow */
    PROBE_CHARGE, /* number: a counter. Its value stands in place of the ticks */
    PROBE_REBASE  /* as PROBE_CHARGE, but the counter's rise is charged to no call */
} ProbeKind;

/* In place of a counter: the value names the fiber whose calls are suspended or resumed next. */
#define PROBE_FIBER PROBE_NUMBER_MASK

/* In place of a core. A thread has one stray node, under its root, for each hook that it calls.
 * That node holds the histogram. A call whose path finds the tree full is counted in a child of its
 * caller's stray node, and that child has this in place of a core if the caller has a path. */
#define PROBE_UNKNOWN_CPU UINT32_MAX
#define PROBE_STRAY_CPU (UINT16_MAX - 7)

/* All calls by one path. Its times are on the thread's own clock: ticks less its pauses.
 *
 * A node's callees are the children of its home. That is the node itself until the tree is large.
 * From then on, nodes of one function that have the same set of functions on their paths share a
 * home. So recursion makes no new paths, and each function keeps its callers and its total times.
 */
typedef struct ProbeNode {
    _Alignas(64) uint32_t parent; /* a lower index; 0 for a thread's root */
    uint32_t number;              /* of the hook; 0 for a root */
    uint16_t cpu;
    uint8_t owed_bar;     /* in which the last timed call is yet to be counted; 0 is a dummy */
    uint8_t untimed_left; /* how many of the next calls are only counted */
    uint32_t next : 24;   /* in the node's hash bucket */
    uint32_t excess : 8;  /* by how many brief calls' time its latest timed calls were not brief */
    uint32_t
        histogram; /* the index of its first bar among the words; 0 for a function's first call */
    uint32_t follower; /* the node of the call that last came after this one's, at its depth */
    uint64_t calls;
    int64_t ticks;        /* of the timed calls */
    uint32_t timed_calls; /* stays at its highest value */
    uint32_t longest;     /* see probe_pack_ticks */
    int64_t stray_ticks;  /* of calls made from here, but counted under stray nodes */
    uint32_t home;        /* this index, or a lower one */
    uint32_t set; /* a hash of the thread and of the functions on the path; 0 among strays */
} ProbeNode;

/* An open call. Those that are only counted lie above all that are timed. */
typedef struct ProbeCall {
    uint64_t slot; /* where the return address lies; 0 during a push or a pop, and after */
    uint32_t number;
    uint32_t node;   /* this and the later fields serve only PROBE_TREE */
    uint32_t timing; /* PROBE_CUT_CALL, PROBE_WHOLE_CALL, or the coarse time of its entry */
    uint32_t home;
    int64_t start_ticks;
} ProbeCall;

typedef enum ProbePool {
    PROBE_NODES,
    PROBE_WORDS,
    PROBE_CALLS,
    PROBE_POOL_COUNT
} ProbePool;

/* A run of a pool's items. Both fields are read and written in one access. */
typedef struct ProbeBlock {
    _Alignas(8) uint32_t first;
    uint32_t count;
} ProbeBlock;

/* Why a call was not recorded. */
typedef enum ProbeLoss {
    PROBE_LOSS_NONE,
    PROBE_LOSS_RING,
    PROBE_LOSS_MEMORY,
    PROBE_LOSS_THREAD_SLOT,
    PROBE_LOSS_DEPTH,
    PROBE_LOSS_LANDING,
    PROBE_LOSS_CLOCK,
    PROBE_LOSS_SIGNAL,
    PROBE_LOSS_COUNT
} ProbeLoss;

/* Why the pools grow no more. */
typedef enum ProbeRefusal {
    PROBE_REFUSAL_NONE,
    PROBE_REFUSAL_ADDRESS_SPACE,
    PROBE_REFUSAL_SANDBOX,
    PROBE_REFUSAL_KERNEL,
    PROBE_REFUSAL_COUNT
} ProbeRefusal;

/* A seccomp filter can go in unseen at any time, so a thread asks before a system call, and the
 * recorder checks the thread in /proc. A request is a serial number above a phase. */
#define PROBE_REQUEST_ASKED 1
#define PROBE_REQUEST_GRANTED 2
#define PROBE_REQUEST_PHASES 3

/* One thread's state. `head`, `limit` and `tail` count words, and never wrap. */
typedef struct ProbeThreadSlot {
    uint32_t fast_form; /* the ProbeForm of the fast path; cleared by the recorder at the end */
    uint32_t depth;     /* the index of the innermost call */
    uint32_t cpu;       /* the core in the ring's last PROBE_CPU record */
    uint32_t root;      /* of the thread's nodes */
    int64_t paused_ticks;
    uint64_t limit;             /* a call may begin without ado while the head is below this */
    uint64_t lost_count;        /* for PROBE_LOSS_RING */
    uint64_t joined_ticks;      /* 0 while the thread slot is free */
    _Alignas(64) uint64_t head; /* every word before the head is whole */

    /* `calls` and `ring` move as they grow, and pass to the thread slot's next thread. calls[0] is
     * a sentinel: it has the root node, and an odd slot above the outermost calls. */
    ProbeBlock calls;
    ProbeBlock ring; /* a power of two of words */

    _Alignas(128) uint64_t tail; /* the recorder's */
    uint32_t request;            /* a futex */
    uint64_t wanted_bytes;       /* of more memory; 0 to sleep until the ring has room */
} ProbeThreadSlot;

/* A call of a suspended fiber. */
typedef struct ProbeParked {
    uint64_t key;
    uint64_t caller_key;
    uint32_t number;
} ProbeParked;

/* A window that PIXBeginCapture is just opening. */
#define PROBE_WINDOW_OPENING 1

typedef struct ProbeMemory {
    /* Set by the recorder. */
    uint32_t coarse_time;
    uint32_t spares_brief_calls; /* most calls of a node that has no excess are only counted */
    uint32_t form;
    uint32_t uses_tsc;       /* else ticks are CLOCK_MONOTONIC's nanoseconds */
    uint32_t waits;          /* for room in a ring, instead of dropping calls */
    uint32_t listened_kinds; /* what tickscope_begin_capture may ask for */
    uint32_t counter_count;
    uint64_t clock_address;  /* of the vDSO's clock_gettime; or 0 */
    uint64_t deadline_ticks; /* no thread waits past this time, which the recorder keeps ahead */
    /* A hybrid processor has a group for each class of core, and their counts add up. */
    struct perf_event_attr counters[PROBE_PMU_LIMIT][PROBE_COUNTER_LIMIT];
    uint64_t counter_group_count;
    _Alignas(64) uint64_t step_ticks[PROBE_COARSE_HISTORY]; /* read just after each step */

    /* Set by the probe when it starts. */
    uint64_t code_start;
    uint64_t code_end;
    uint64_t fast_code_start; /* of the code that runs outside pauses */
    uint64_t fast_code_end;
    uint64_t landing_origin; /* landing N starts N * PROBE_LANDING_BYTES below this */

    /* Set by the probe as it goes. */
    int64_t cost_milliticks;
    int64_t inner_cost_milliticks;
    uint32_t brief_shift; /* a call is brief under 2 to this power of ticks */
    uint32_t counter_costs[PROBE_COUNTER_LIMIT]; /* what the probe itself adds to each charge */
    uint64_t window_start_ticks;                 /* 0 between windows */
    uint64_t window_end_ticks;                   /* set once a window is kept */
    uint32_t window_kinds;
    uint32_t counter_errno;
    uint32_t is_sandboxed; /* a seccomp filter has been seen going in */
    uint32_t refusal;      /* a ProbeRefusal; the recorder may set this too */
    uint32_t was_cramped;  /* a pool had no room for something */
    uint32_t request_count;
    uint32_t used_counts[PROBE_POOL_COUNT];
    uint64_t lost_counts[PROBE_LOSS_COUNT];
    uint32_t last_thread_slot;                          /* the highest that was ever taken */
    uint32_t thread_slot_tids[PROBE_THREAD_SLOT_LIMIT]; /* 0 if free; the recorder frees a dead
                                                           thread's */

    /* Nothing from here on is needed once the capture is over. */
    _Alignas(PAGE_BYTES) uint64_t return_addresses[PROBE_LANDING_LIMIT];
    ProbeParked parked[PROBE_PARKED_LIMIT];
    ProbeThreadSlot thread_slots[PROBE_THREAD_SLOT_LIMIT];

    _Alignas(PAGE_BYTES) uint32_t buckets[PROBE_BUCKET_COUNT];
    uint32_t homes[PROBE_HOME_COUNT]; /* by probe_home_place; a later one displaces an earlier */

    /* The pools. */
    _Alignas(PAGE_BYTES) ProbeNode nodes[PROBE_NODE_LIMIT];
    uint64_t words[PROBE_WORD_LIMIT]; /* of histograms, or of rings */
    ProbeCall calls[PROBE_CALL_LIMIT];

    /* The start of a robust mutex, whose first word the kernel marks if the recorder dies. */
    uint32_t unused[1018];
    uint32_t recorder_lock[6];
} ProbeMemory;

/* What the title maps of each pool at first, and of the whole memory. */
#define PROBE_FIRST_NODE_BYTES (8 << 20)
#define PROBE_FIRST_WORD_BYTES (16 << 20)
#define PROBE_FIRST_CALL_BYTES (4 << 20)
#define PROBE_FIRST_BYTES                                                                          \
    (offsetof(ProbeMemory, nodes) + PROBE_FIRST_NODE_BYTES + PROBE_FIRST_WORD_BYTES +              \
     PROBE_FIRST_CALL_BYTES)

static inline ProbeBlock probe_block_load(const ProbeBlock *place)
{
    ProbeBlock block;
    __atomic_load(place, &block, __ATOMIC_ACQUIRE);
    return block;
}

/* Nodes that were made together are mostly used together. Their calls of one function get
 * neighbouring buckets. */
static inline uint32_t probe_bucket_of(uint32_t parent, uint32_t number, uint32_t cpu)
{
    return (parent + number * 0x9e3779 + cpu * 0x1041) % PROBE_BUCKET_COUNT;
}

/* The hash of a set that has gained a member, in whatever order. Only the empty set's is even. */
static inline uint32_t probe_set_with(uint32_t set, uint32_t member)
{
    uint64_t hash = member * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (set | 1) + ((uint32_t)(hash >> 32) & ~UINT32_C(1));
}

static inline uint32_t probe_home_place(uint32_t set, uint32_t number)
{
    return ((set >> 1) + number * 0x61c88647) % PROBE_HOME_COUNT;
}

/* Four bars to each doubling. */
static inline uint64_t probe_bar_of(uint64_t ticks)
{
    if (__builtin_expect(ticks - 4 >= PROBE_BAR_LIMIT_TICKS - 4, 0))
        return ticks < 4 ? 4 : PROBE_BAR_COUNT - 1;
    uint64_t shift = (uint64_t)(__builtin_clzll(ticks) ^ 63) - 2;
    return 4 * shift + (ticks >> shift);
}

static inline uint64_t probe_bar_start_ticks(unsigned bar)
{
    return bar <= 4 ? 0 : (uint64_t)(4 + bar % 4) << (bar / 4 - 1);
}

/* Keeps the order of durations, and up to a second or so their values. */
static inline uint32_t probe_pack_ticks(uint64_t ticks)
{
    return __builtin_expect(ticks <= INT32_MAX, 1) ? ticks : ticks >> 16 | UINT32_C(1) << 31;
}

/* The longest duration that packs to this. */
static inline int64_t probe_unpack_ticks(uint32_t packed)
{
    return packed <= INT32_MAX ? packed : (int64_t)(packed & INT32_MAX) << 16 | 0xffff;
}

static inline uint32_t probe_step_place(uint32_t coarse_time)
{
    return coarse_time / PROBE_COARSE_STEP % PROBE_COARSE_HISTORY;
}

/* How long a call that began at that coarse time has at least lasted by `ticks`: since the next
 * step. Steps that the history no longer has are taken to be as long as those that it has. */
static inline uint64_t probe_ticks_since(const ProbeMemory *memory, uint32_t coarse_time,
                                         uint64_t ticks)
{
    uint32_t now = __atomic_load_n(&memory->coarse_time, __ATOMIC_ACQUIRE);
    uint32_t age = (now - coarse_time) / PROBE_COARSE_STEP;
    uint32_t known_age = age < PROBE_COARSE_HISTORY / 2 ? age : PROBE_COARSE_HISTORY / 2;
    uint64_t step_ticks = __atomic_load_n(
        &memory->step_ticks[probe_step_place(now - (known_age - 1) * PROBE_COARSE_STEP)],
        __ATOMIC_ACQUIRE);
    return age && step_ticks && step_ticks < ticks ? (ticks - step_ticks) * age / known_age : 0;
}

static inline ProbeKind probe_record_kind(uint64_t record)
{
    return record >> PROBE_KIND_SHIFT & 7;
}

/* How long after `ticks` the record was made, which must be within some minutes. */
static inline int64_t probe_record_ticks_after(uint64_t record, uint64_t ticks)
{
    return (int64_t)(record - (ticks << PROBE_TICKS_SHIFT)) >> PROBE_TICKS_SHIFT;
}

/* A pause is a mantissa of 16 bits, and above it a shift. */
static inline int64_t probe_pause_ticks(uint32_t number)
{
    return (int64_t)(number & 0xffff) << (number >> 16);
}

static inline uint32_t probe_pause_number(uint64_t ticks)
{
    uint32_t shift = 0;
    for (; ticks > 0xffff && shift < 31; shift++)
        ticks /= 2;
    return shift << 16 | (ticks > 0xffff ? 0xffff : ticks);
}
#endif
