/* A thread's chain of blocks in the session's memory, and what it drops when there are none.
 *
 * To write a record: read the cursor, decide what to write, read the clock, then thread_reserve.
 * If a signal handler wrote in between, that fails and all is done again; so records are in the
 * order of their times. */
#pragma once

#include "arch/primitives.h"
#include "target/runtime/buffer.h"
#include "target/runtime/pix.h"
#include "target/runtime/process.h"
#include "target/runtime/session.h"
#include "target/runtime/sites.h"

/* The fields of a TITLE_GAP that is not written yet. */
typedef struct Gap {
    uint64_t from_ticks;
    uint64_t lost_count;
    uint64_t closed_count;
    uint64_t opened_count;
} Gap;

/* Private to its thread, and all zeros in the child of a fork. */
typedef struct Thread {
    uint64_t *cursor;
    uint64_t *limit; /* NULL while it drops, so that nothing gets ahead of the gap record */
    uint64_t epoch;
    uint64_t scope_bias; /* added to an address in `block`, it gives that place as a scope */
    uintptr_t stack_top; /* near that of the thread's own stack */
    TitleHeader *header;
    TitleBlock *block; /* NULL until it has one in this session */
    uint32_t block_count;
    uint32_t drop_count;
    uint64_t checked_ns; /* when it last asked, while dropping, if the recorder lives */
    int exit_rounds;
    BufferMapping mapping; /* from which it takes blocks */
    struct Thread *next_spare;
    Gap gap;
    PixThread pix;
    Sites sites;
} Thread;

extern THREAD_LOCAL Thread *this_thread;

static inline bool thread_is_current(const Thread *thread)
{
    return thread && thread->epoch == __atomic_load_n(&session.epoch, __ATOMIC_RELAXED) &&
           session_is_fresh();
}

static inline uint64_t *thread_cursor(const Thread *thread)
{
    return __atomic_load_n(&thread->cursor, __ATOMIC_ACQUIRE);
}

static inline bool thread_has_room(const Thread *thread, const uint64_t *cursor, size_t words)
{
    return (uintptr_t)cursor + words * sizeof *cursor <= (uintptr_t)thread->limit;
}

/* The scope of a record at `cursor`. It is true if thread_reserve then succeeds. */
static inline uint64_t thread_scope_at(const Thread *thread, const uint64_t *cursor)
{
    return __atomic_load_n(&thread->scope_bias, __ATOMIC_RELAXED) + (uintptr_t)cursor;
}

/* The size of a stack cannot be asked in a signal handler, so this is the usual one. */
#define OWN_STACK_BYTES (8 << 20)

static inline bool thread_stack_holds(const Thread *thread, const void *address)
{
    return thread->stack_top - (uintptr_t)address < OWN_STACK_BYTES;
}

/* One instruction is atomic against the thread's own signal handlers, and needs no lock prefix. */
static inline bool thread_reserve(Thread *thread, uint64_t *cursor, size_t words)
{
    return exchange_if((uint64_t *)&thread->cursor, (uintptr_t)cursor, (uintptr_t)(cursor + words));
}

/* In a shelter: sends a signal handler's events to thread_make_room, until the result is put back
 * by thread_reopen. That matters only in a sandbox, where signals are not blocked. */
static inline uint64_t *thread_close(Thread *thread)
{
    return __atomic_exchange_n(&thread->limit, NULL, __ATOMIC_ACQUIRE);
}

static inline void thread_reopen(Thread *thread, uint64_t *limit)
{
    __atomic_store_n(&thread->limit, limit, __ATOMIC_RELEASE);
}

static inline void record_store(uint64_t *word, uint64_t value)
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

/* Comes before any other store to a record of several words. */
static inline void record_open(uint64_t *record, size_t words)
{
    record_store(record, title_head(TITLE_PENDING, words, 0));
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

/* Returns the calling thread, in the current session; or NULL if nothing records. */
Thread *thread_prepare(void);

/* With the lock held, before a sandbox: maps the Threads that will be needed in it. */
void thread_map_spares(void);

/* Moves to a new block. Returns true if the caller should start again from thread_prepare; false
 * if its record, of this kind, has been counted as dropped. */
bool thread_make_room(Thread *thread, TitleRecordKind kind);

/* That function counts no TITLE_PIX, whose kind is known only once it is written. This does. */
void thread_count_drop(Thread *thread, TitleRecordKind kind);
