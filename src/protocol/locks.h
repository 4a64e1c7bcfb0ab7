/* What libtickscope-locks.so, inside a title, and the recorder share.
 *
 * Each thread writes records to a block of its own, so that the hooks add no contention. The
 * recorder lists free blocks in `supply`, and a thread claims the next when its block is full. With
 * none left, records are dropped: a thread never waits for the recorder, since it may hold a lock.
 * The recorder trusts nothing here. */
#pragma once

#include "protocol/allocations.h"

#define LOCKS_LIBRARY_NAME "libtickscope-locks.so"

/* long (void): makes a sealed LocksShared and returns its descriptor, or minus an errno. The name
 * changes with anything in this file. */
#define LOCKS_OPEN_SYMBOL "tickscope_locks_open_1"

/* The handler of every detour, whose argument is a LockHook. */
#define LOCKS_ENTRY_SYMBOL "tickscope_locks_entry"

/* The handler for libc's prctl, whose argument is 1, and for its syscall, whose argument is 0. */
#define LOCKS_SANDBOX_SYMBOL "tickscope_locks_sandbox_entry"

typedef enum LockAction {
    ACTION_LOCK,
    ACTION_TRY,
    ACTION_UNLOCK,
    ACTION_INIT,
    ACTION_CONDITION /* unlocks the mutex in its second argument, and locks it again */
} LockAction;

typedef enum LockType {
    TYPE_MUTEX,
    TYPE_SPIN,
    TYPE_WRITER,
    TYPE_READER
} LockType;

#define LOCK_HOOK(action, type) ((action) << 2 | (type))

typedef enum LockRecordKind {
    RECORD_MADE,
    RECORD_MET,      /* perhaps for the first time */
    RECORD_ASKED,    /* for a lock that was not free */
    RECORD_TAKEN,    /* a fourth word has the ticks at which the call began */
    RECORD_REFUSED,  /* the call that asked has timed out */
    RECORD_FAILED,   /* or has failed for another reason */
    RECORD_RELEASED, /* written before the unlock */
    RECORD_ORPHANED  /* the holder of a robust mutex has died */
} LockRecordKind;

/* A record is this word, the lock's address, ticks, and then `depth` return addresses. */
typedef union LockHeader {
    uint64_t word;
    struct {
        uint64_t kind : 3;
        uint64_t type : 2;
        uint64_t is_complete : 1; /* the stack reaches its root */
        uint64_t depth : 8;
        uint64_t caller : 50; /* the hooked call's return address */
    };
} LockHeader;

#define LOCK_RECORD_WORDS 3
#define LOCK_DEPTH_LIMIT 64
#define LOCK_BLOCK_COUNT 4096
#define LOCK_BLOCK_WORDS (PAGE_BYTES / 8 - 2)
#define LOCK_MET_SLOTS (1 << 14)

typedef struct LockBlock {
    uint32_t tid;        /* in the title's own namespace; 0 until it is claimed */
    uint32_t is_cut;     /* the thread has left it, and dropped the records that follow */
    uint64_t word_count; /* of whole records */
    uint64_t words[LOCK_BLOCK_WORDS];
} LockBlock;

typedef struct LocksShared {
    /* The recorder writes these fields. Memory that it has given back reads as closed. */
    _Alignas(128) uint32_t is_open;
    uint32_t clock;      /* a TitleClockKind */
    uint32_t generation; /* rises with each library, which may lie where another did */
    _Alignas(128) uint64_t supplied_count;
    uint16_t supply[LOCK_BLOCK_COUNT]; /* a ring of block numbers */

    _Alignas(128) uint64_t claimed_count;
    _Alignas(128) uint64_t lost_count;
    uint32_t has_given_up; /* the title has entered seccomp's strict mode */

    /* Only the title uses these two. */
    _Alignas(PAGE_BYTES) uint64_t met_locks[LOCK_MET_SLOTS];
    CachedRule rules[MEMORY_RULE_SLOTS];

    LockBlock blocks[LOCK_BLOCK_COUNT];
} LocksShared;
