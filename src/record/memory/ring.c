#include "record/memory/ring.h"

#include <sys/mman.h>

#include "base/duration.h"
#include "record/memory/allocators.h"
#include "record/model/registry.h"
#include "store/streams/rows_memory.h"

#define BATCH_WORDS (1 << 17)
#define RELEASE_WORDS (1 << 12)
#define PREFETCH_WORDS 64L
#define RECORD_LIMIT_WORDS (MEMORY_DEPTH_LIMIT + 4)
#define WORTH_A_WARNING_NS (20 * MILLISECOND_NS)

/* Of each kind, with the first. */
static const uint8_t least_word_counts[16] = {
    [MEMORY_ALLOCATE] = 5,      [MEMORY_FREE] = 3,  [MEMORY_RESIZE] = 3,
    [MEMORY_RESIZE_FAILED] = 3, [MEMORY_UNMAP] = 4, [MEMORY_STACK] = 5};

typedef struct Allocating {
    Thread *thread;
    uint32_t tid;
    Block resized; /* what its latest realloc was given */
} Allocating;

struct MemoryRing {
    Session *session;
    MemoryShared *shared;
    Blocks *blocks;
    MemoryStacks *stacks;
    TitleClock *clock;
    ClockSegment segment;
    Process *process;
    GHashTable *threads; /* Allocating, by tid */
    Allocating *latest;
    uint64_t position;
    uint64_t ahead;  /* of the next record to prefetch for */
    int64_t time_ns; /* of the latest record */
    uint64_t lost_count;
    int64_t whole_ns; /* when nothing more had been lost */
    uint64_t words[RECORD_LIMIT_WORDS];
};

MemoryRing *memory_ring_new(Session *session, const MemoryMessage *message, Blocks *blocks,
                            TitleClock *clock)
{
    MemoryRing *ring = g_new(MemoryRing, 1);
    *ring = (MemoryRing){.session = session,
                         .shared = message->shared,
                         .blocks = blocks,
                         .stacks = memory_stacks_new(session->builder),
                         .clock = clock,
                         .process = registry_claim_process(session, message->pid, message->time_ns),
                         .threads = g_hash_table_new(NULL, NULL),
                         .time_ns = message->time_ns,
                         .whole_ns = message->time_ns};
    blocks_use_stacks(blocks, ring->stacks);
    return ring;
}

void memory_ring_add_library(MemoryRing *ring, const MemoryLibrary *library)
{
    memory_stacks_add_library(ring->stacks, library);
}

static Allocating *find_thread(MemoryRing *ring, uint32_t tid)
{
    Registry *registry = ring->session->builder->registry;
    Allocating *found = ring->latest;
    if (!found || found->tid != tid)
        found = g_hash_table_lookup(ring->threads, GUINT_TO_POINTER(tid));
    if (!found) {
        found = g_new0(Allocating, 1);
        found->tid = tid;
        g_hash_table_insert(ring->threads, GUINT_TO_POINTER(tid), found);
    }
    int64_t ended_ns = found->thread ? found->thread->row.end_ns : 0;
    if (ring->process && (!found->thread || (ended_ns && ended_ns < ring->time_ns))) {
        Thread *former = found->thread;
        found->thread =
            registry_claim_thread(ring->session, ring->process, tid, ring->time_ns, NULL);
        if (former)
            registry_release_thread(registry, former, 0);
    }
    return ring->latest = found;
}

static void allocate(MemoryRing *ring, MemoryHeader header)
{
    const uint64_t *words = ring->words;
    const Thread *thread = find_thread(ring, header.tid)->thread;
    Block block = {.address = words[2],
                   .size_bytes = words[3],
                   .metadata = header.word_count > 5 ? words[5] : 0,
                   .start_ns = ring->time_ns,
                   .allocator = header.allocator,
                   .thread_id = thread ? thread->row.id : 0,
                   .stack = memory_stacks_find(ring->stacks, words[4])};
    if (!memory_stacks_is_tickscopes(ring->stacks, block.stack))
        blocks_add(ring->blocks, &block);
}

static void undo_resize(MemoryRing *ring, Block *block)
{
    if (!block->start_ns || block->address != ring->words[2])
        return;
    block->start_ns = ring->time_ns;
    block->flags |= ALLOCATION_REMAINDER;
    blocks_add(ring->blocks, block);
}

static void handle(MemoryRing *ring, MemoryHeader header)
{
    const uint64_t *words = ring->words;
    if (header.kind == MEMORY_ALLOCATE)
        allocate(ring, header);
    else if (header.kind == MEMORY_FREE)
        blocks_end(ring->blocks, header.allocator, words[2], ring->time_ns, NULL);
    else if (header.kind == MEMORY_RESIZE)
        blocks_end(ring->blocks, MEMORY_HEAP, words[2], ring->time_ns,
                   &find_thread(ring, header.tid)->resized);
    else if (header.kind == MEMORY_RESIZE_FAILED)
        undo_resize(ring, &find_thread(ring, header.tid)->resized);
    else if (header.kind == MEMORY_UNMAP)
        blocks_unmap(ring->blocks, words[2], words[3], ring->time_ns);
    else
        memory_stacks_define(ring->stacks, words + 1, header.word_count - 1);
}

static uint64_t *word_at(const MemoryRing *ring, uint64_t offset)
{
    return &ring->shared->ring[(ring->position + offset) % MEMORY_RING_WORDS];
}

/* The ring's words were written on another core, and a block's slot is seldom in the cache. */
static void look_ahead(MemoryRing *ring)
{
    __builtin_prefetch(word_at(ring, 2 * PREFETCH_WORDS), 1);
    ring->ahead = MAX(ring->ahead, ring->position);
    for (int i = 0; i < 2 && ring->ahead - ring->position < PREFETCH_WORDS; i++) {
        uint64_t offset = ring->ahead - ring->position;
        MemoryHeader header = {.word = *word_at(ring, offset)};
        if (header.kind == MEMORY_FREE)
            blocks_expect(ring->blocks, header.allocator, *word_at(ring, offset + 2));
        ring->ahead += header.word_count;
    }
}

/* Returns false if the next record is not for now. Once the title has gone, one that it left
 * unfinished is passed over. */
static bool read_record(MemoryRing *ring, int64_t until_ns, bool is_last_time)
{
    MemoryHeader header = {.word = __atomic_load_n(word_at(ring, 0), __ATOMIC_ACQUIRE)};
    if (header.kind == MEMORY_UNFINISHED && !is_last_time)
        return false;
    size_t count = CLAMP(header.word_count, 1, RECORD_LIMIT_WORDS);
    bool is_sound = least_word_counts[header.kind] && count == header.word_count &&
                    count >= least_word_counts[header.kind] &&
                    header.allocator < MEMORY_ALLOCATOR_LIMIT;
    if (is_sound && header.kind != MEMORY_STACK) {
        int64_t time_ns = title_clock_ns(ring->clock, &ring->segment, *word_at(ring, 1));
        if (time_ns > until_ns)
            return false;
        ring->time_ns = MAX(time_ns, ring->time_ns + 1);
    }
    look_ahead(ring);
    for (size_t i = 0; i < count; i++) {
        ring->words[i] = *word_at(ring, i);
        *word_at(ring, i) = 0;
    }
    ring->position += count;
    if (is_sound)
        handle(ring, header);
    return true;
}

static void report_losses(MemoryRing *ring, int64_t time_ns)
{
    uint64_t lost_count = __atomic_load_n(&ring->shared->lost_count, __ATOMIC_RELAXED);
    if (lost_count > ring->lost_count && lost_count <= UINT64_C(1) << 48) {
        builder_lose(ring->session->builder, "memory", 0, ring->whole_ns, time_ns,
                     lost_count - ring->lost_count);
        builder_warn(ring->session->builder,
                     "The recorder was held up and missed allocations and frees, so "
                     "some blocks only seem not to be freed; record again.");
        ring->lost_count = lost_count;
    }
    ring->whole_ns = MAX(ring->whole_ns, time_ns);
}

int64_t memory_ring_read(MemoryRing *ring, int64_t until_ns)
{
    uint64_t start = ring->position, released = start;
    while (ring->position - start < BATCH_WORDS && read_record(ring, until_ns, false)) {
        if (ring->position - released >= RELEASE_WORDS)
            __atomic_store_n(&ring->shared->tail, released = ring->position, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&ring->shared->tail, ring->position, __ATOMIC_RELEASE);
    report_losses(ring, until_ns);
    return ring->position - start < BATCH_WORDS ? until_ns : 0;
}

void memory_ring_finish(MemoryRing *ring, int64_t end_ns, uint32_t flags)
{
    Session *session = ring->session;
    ring->shared->is_open = false;
    uint64_t start = ring->position;
    uint64_t word_count = MIN(ring->shared->head - start, MEMORY_RING_WORDS);
    while (ring->position - start < word_count && read_record(ring, end_ns, true))
        continue;
    report_losses(ring, end_ns);
    blocks_end_all(ring->blocks, MAX(end_ns, ring->time_ns + 1), flags);
    int64_t waited_ns = MIN(ring->shared->waited_ns, INT64_MAX);
    if (waited_ns >= WORTH_A_WARNING_NS)
        builder_warn(session->builder,
                     "The title allocated faster than the recorder could store, and its threads "
                     "waited %s in all; take timings from a capture without --memory.",
                     duration_format(waited_ns).text);
    const char *unseen = allocator_unseen_function(ring->shared->unseen_number);
    if (unseen)
        builder_warn(session->builder,
                     "The title called %s, which is not followed, so the blocks that it allocates, "
                     "resizes or frees are missing or seem to live on.",
                     unseen);
    if (ring->shared->has_given_up)
        builder_warn(session->builder,
                     "The title entered seccomp's strict mode, which forbids reading a "
                     "clock, so its later allocations and frees are missing.");

    FOR_EACH_VALUE (Allocating, allocating, ring->threads) {
        if (allocating->thread)
            registry_release_thread(session->builder->registry, allocating->thread, 0);
        g_free(allocating);
    }
    g_hash_table_unref(ring->threads);
    process_unref(ring->process);
    memory_stacks_free(ring->stacks);
    /* The title keeps its mapping, but not the pages. */
    madvise(ring->shared, sizeof *ring->shared, MADV_REMOVE);
    munmap(ring->shared, sizeof *ring->shared);
    g_free(ring);
}
