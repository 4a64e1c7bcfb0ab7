#include "target/allocations/report.h"

#include "protocol/seccomp.h"
#include "protocol/title_memory.h"
#include "target/common/readable.h"
#include "target/common/share.h"
#include "target/common/walk.h"

/* Past this a thread still writes its record, and then waits: a dropped free would be a false leak.
 */
#define FULL_WORDS (MEMORY_RING_WORDS / 8 * 7)
#define REST_NS 200000
/* A recorder that shows no life for this long is taken to be stopped or dead. */
#define PATIENCE_NS 800000000
/* One that lives but reads nothing may be enlarging its table of blocks, or be stuck. */
#define BUSY_PATIENCE_NS 10000000000

/* On a page that a fork finds empty, so that only the title reports. */
typedef struct Capture {
    MemoryShared *shared;
    MemoryShared *former; /* of a capture whose recorder was killed; or NULL */
    uint32_t number;
} Capture;

static Capture *capture;
static uint32_t capture_count;
static bool must_spin;

static THREAD_LOCAL struct {
    uint32_t tid;
    uint32_t capture_number; /* of the capture in which it was asked for */
} thread;

/* A thread may be inside a record when its capture ends, so the next capture takes over the
 * address. If the last is still open, threads are writing there now, and the one before it gives
 * its own. */
__attribute__((visibility("default"))) long tickscope_memory_open_3(void);
long tickscope_memory_open_3(void)
{
    long page = capture ? (long)capture : share_private_page();
    if (page < 0)
        return page;
    capture = (Capture *)page;
    MemoryShared *last = capture->shared;
    bool is_last_open = last && last->is_open;
    void *shared = is_last_open ? capture->former : last;
    long fd = share_memory("tickscope-memory", sizeof(MemoryShared), &shared);
    if (fd < 0)
        return fd;
    if (is_last_open) {
        last->is_open = false;
        capture->former = last;
    }
    capture->number = ++capture_count;
    __atomic_store_n(&capture->shared, (MemoryShared *)shared, __ATOMIC_RELEASE);
    return fd;
}

void report_stop_sleeping(void)
{
    STORE(must_spin, true);
}

void report_give_up(void)
{
    MemoryShared *shared = __atomic_exchange_n(&capture->shared, NULL, __ATOMIC_ACQ_REL);
    if (shared)
        shared->has_given_up = true;
}

void report_unseen_call(uint32_t number)
{
    MemoryShared *shared = __atomic_load_n(&capture->shared, __ATOMIC_ACQUIRE);
    if (shared)
        shared->unseen_number = number;
}

static inline uint64_t tail_of(const MemoryShared *shared)
{
    return __atomic_load_n(&shared->tail, __ATOMIC_ACQUIRE);
}

/* NULL if the record is not wanted, or has been counted as lost. */
static inline MemoryShared *open_ring(void)
{
    MemoryShared *shared = __atomic_load_n(&capture->shared, __ATOMIC_ACQUIRE);
    if (!shared || !shared->is_open)
        return NULL;
    if (__builtin_expect(shared->stalled_tail == tail_of(shared) + 1, false)) {
        __atomic_fetch_add(&shared->lost_count, 1, __ATOMIC_RELAXED);
        return NULL;
    }
    if (__builtin_expect(thread.capture_number != capture->number, false)) {
        thread.tid = tid_without_system_call();
        thread.capture_number = capture->number;
    }
    return shared;
}

__attribute__((noinline)) static void wait_for_recorder(MemoryShared *shared, uint64_t end,
                                                        uint64_t room_words)
{
    uint64_t start_ns = title_ticks(TITLE_CLOCK_MONOTONIC), now_ns = start_ns;
    uint64_t tail = tail_of(shared), moved_ns = start_ns;
    uint64_t heartbeat = LOAD(shared->heartbeat), beat_ns = start_ns;
    while ((int64_t)(end - tail) > (int64_t)room_words && shared->is_open &&
           shared->stalled_tail != tail + 1) {
        if (LOAD(must_spin) || LOAD(tickscope_has_unread_filter))
            SPIN_PAUSE();
        else
            SYSTEM_CALL(nanosleep, (long)&(struct timespec){.tv_nsec = REST_NS});
        now_ns = title_ticks(TITLE_CLOCK_MONOTONIC);
        moved_ns = tail_of(shared) == tail ? moved_ns : now_ns;
        uint64_t last_heartbeat = heartbeat;
        heartbeat = LOAD(shared->heartbeat);
        beat_ns = heartbeat == last_heartbeat && moved_ns != now_ns ? beat_ns : now_ns;
        if (now_ns - beat_ns > PATIENCE_NS || now_ns - moved_ns > BUSY_PATIENCE_NS)
            shared->stalled_tail = tail + 1;
        tail = tail_of(shared);
    }
    __atomic_fetch_add(&shared->waited_ns, now_ns - start_ns, __ATOMIC_RELAXED);
}

/* It fails only if very many threads reserve at once and the recorder has stopped. The words then
 * stay empty, which ends the ring. */
static inline bool reserve(MemoryShared *shared, uint32_t word_count, uint64_t *position)
{
    *position = __atomic_fetch_add(&shared->head, word_count, __ATOMIC_RELAXED);
    uint64_t end = *position + word_count;
    if (__builtin_expect(end - tail_of(shared) > MEMORY_RING_WORDS, false)) {
        wait_for_recorder(shared, end, MEMORY_RING_WORDS);
        if (end - tail_of(shared) > MEMORY_RING_WORDS)
            return false;
    }
    shared->ring[*position % MEMORY_RING_WORDS] = (MemoryHeader){.word_count = word_count}.word;
    in_order();
    return true;
}

static inline void put(MemoryShared *shared, uint64_t position, uint64_t word)
{
    shared->ring[position % MEMORY_RING_WORDS] = word;
}

static inline void commit(MemoryShared *shared, uint64_t position, MemoryHeader header)
{
    header.tid = thread.tid;
    __atomic_store_n(&shared->ring[position % MEMORY_RING_WORDS], header.word, __ATOMIC_RELEASE);
    if (__builtin_expect((int64_t)(position - tail_of(shared)) > FULL_WORDS, false))
        wait_for_recorder(shared, position, FULL_WORDS);
}

__attribute__((noinline)) static void send_stack(MemoryShared *shared, Walk walk,
                                                 const uint64_t *caller, uint64_t *slot)
{
    uint64_t at;
    if (!reserve(shared, walk.depth + 4, &at))
        return;
    put(shared, at + 1, walk.hash);
    put(shared, at + 2, shared->generation);
    walk_into((WalkCache){shared->rules, shared->generation}, caller,
              (WalkOutput){shared->ring, MEMORY_RING_WORDS - 1, at + 3}, walk.depth);
    put(shared, at + 3 + walk.depth, walk.end);
    __atomic_store_n(slot, walk.hash, __ATOMIC_RELEASE);
    commit(shared, at, (MemoryHeader){.kind = MEMORY_STACK, .word_count = walk.depth + 4});
}

void report_allocation(const Allocation *allocation, const uint64_t caller[FRAME_REGISTER_COUNT])
{
    MemoryShared *shared = open_ring();
    if (!shared)
        return;
    Walk walk = walk_stack((WalkCache){shared->rules, shared->generation}, caller);
    uint64_t *slot = &shared->sent_stacks[(walk.hash >> 40) % MEMORY_STACK_SLOTS];
    if (__builtin_expect(__atomic_load_n(slot, __ATOMIC_ACQUIRE) != walk.hash, false))
        send_stack(shared, walk, caller, slot);

    MemoryHeader header = {.kind = MEMORY_ALLOCATE,
                           .word_count = allocation->allocator < MEMORY_FIRST_CUSTOM ? 5 : 6,
                           .allocator = allocation->allocator};
    uint64_t ticks = title_ticks(shared->clock), at;
    if (!reserve(shared, header.word_count, &at))
        return;
    put(shared, at + 1, ticks);
    put(shared, at + 2, allocation->address);
    put(shared, at + 3, allocation->size_bytes);
    put(shared, at + 4, walk.hash);
    if (allocation->allocator >= MEMORY_FIRST_CUSTOM)
        put(shared, at + 5, allocation->metadata);
    commit(shared, at, header);
}

void report_release(MemoryRecordKind kind, uint32_t allocator, uint64_t address,
                    uint64_t size_bytes)
{
    MemoryShared *shared = open_ring();
    if (!shared)
        return;
    MemoryHeader header = {
        .kind = kind, .word_count = kind == MEMORY_UNMAP ? 4 : 3, .allocator = allocator};
    uint64_t ticks = title_ticks(shared->clock), at;
    if (!reserve(shared, header.word_count, &at))
        return;
    put(shared, at + 1, ticks);
    put(shared, at + 2, address);
    if (kind == MEMORY_UNMAP)
        put(shared, at + 3, size_bytes);
    commit(shared, at, header);
}
