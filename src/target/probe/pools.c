/* Maps the capture's memory, and hands out its pools. The mapping of each pool grows in place. */
#include <errno.h>
#include <sys/mman.h>

#include "target/probe/steps.h"

/* Far from the libraries, beside which the thunks need room, and where every sanitizer lets a
 * program have memory. The kernel puts nothing there, so the gaps between the pools stay free. */
#define FIRST_ADDRESS UINT64_C(0x550000000000)
#define ADDRESS_STEP_BYTES (UINT64_C(1) << 32)
#define ADDRESS_TRIES 16

/* An attempt also fails while another thread is growing the same pool. */
#define GROWTH_TRIES 3

/* The pools come first, by ProbePool. */
enum {
    PART_TABLES = PROBE_POOL_COUNT,
    PART_LOCK,
    PART_COUNT
};

typedef struct Part {
    uint64_t offset;
    uint64_t first_bytes;
    uint64_t most_bytes;
    uint32_t item_bytes;
    uint32_t dummy_count;
    uint32_t slack_count; /* stays mapped beyond all that is handed out */
} Part;

#define POOL(name, first_bytes)                                                                    \
    offsetof(ProbeMemory, name), first_bytes, sizeof((ProbeMemory *)0)->name,                      \
        sizeof *((ProbeMemory *)0)->name

/* A thread of an earlier capture may apply any depth to its own calls. */
static const Part parts[PART_COUNT] = {
    [PROBE_NODES] = {POOL(nodes, PROBE_FIRST_NODE_BYTES), 1, 0},
    [PROBE_WORDS] = {POOL(words, PROBE_FIRST_WORD_BYTES), PROBE_BAR_COUNT, 0},
    [PROBE_CALLS] = {POOL(calls, PROBE_FIRST_CALL_BYTES), 2, PROBE_DEPTH_LIMIT + 1},
    [PART_TABLES] = {.first_bytes = offsetof(ProbeMemory, nodes)},
    [PART_LOCK] = {.offset = sizeof(ProbeMemory) - PAGE_BYTES, .first_bytes = PAGE_BYTES}};

/* Unlike probe_live, these pass to a forked child, as the mappings do. */
static uint64_t start_address;
static uint64_t mapped_bytes[PART_COUNT];

void pools_unmap(void)
{
    for (int part = 0; part < PART_COUNT; part++) {
        if (mapped_bytes[part])
            SYSTEM_CALL(munmap, start_address + parts[part].offset, mapped_bytes[part]);
        mapped_bytes[part] = 0;
    }
}

static long map_parts(long fd)
{
    for (int part = 0; part < PART_COUNT; part++) {
        uint64_t size_bytes = mapped_bytes[part] ? mapped_bytes[part] : parts[part].first_bytes;
        long placement = mapped_bytes[part] ? MAP_FIXED : MAP_FIXED_NOREPLACE;
        long address =
            SYSTEM_CALL(mmap, start_address + parts[part].offset, size_bytes,
                        PROT_READ | PROT_WRITE, MAP_SHARED | placement, fd, parts[part].offset);
        if (address < 0)
            return address;
        mapped_bytes[part] = size_bytes;
        /* After mlockall, it would count against what the title may lock. */
        SYSTEM_CALL(munlock, address, size_bytes);
        SYSTEM_CALL(madvise, address, size_bytes, MADV_DONTDUMP);
    }
    return 0;
}

static long map_first_time(long fd)
{
    long result = -EEXIST;
    for (int attempt = 0; attempt < ADDRESS_TRIES && result == -EEXIST; attempt++) {
        start_address = FIRST_ADDRESS + attempt * ADDRESS_STEP_BYTES;
        if ((result = map_parts(fd)) < 0)
            pools_unmap();
    }
    return result;
}

long pools_map(long fd)
{
    long result = mapped_bytes[PART_TABLES] ? map_parts(fd) : map_first_time(fd);
    if (result < 0)
        return result;
    ProbeMemory *memory = (ProbeMemory *)start_address;
    for (ProbePool pool = 0; pool < PROBE_POOL_COUNT; pool++)
        memory->used_counts[pool] = parts[pool].dummy_count;
    return (long)memory;
}

static bool refuse(ProbeRefusal refusal)
{
    uint32_t none = PROBE_REFUSAL_NONE;
    __atomic_compare_exchange_n(&probe_live.memory->refusal, &none, refusal, false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return false;
}

/* Returns whether the pool has more than `size_bytes` afterwards. */
static bool grow(ProbeThreadSlot *thread_slot, ProbePool pool, uint64_t size_bytes)
{
    const Part *part = &parts[pool];
    uint64_t grown_bytes = 2 * size_bytes < part->most_bytes ? 2 * size_bytes : part->most_bytes;
    if (grown_bytes <= size_bytes)
        return false;
    for (int attempt = 0; LOAD(mapped_bytes[pool]) == size_bytes; attempt++) {
        if (attempt == GROWTH_TRIES)
            return refuse(PROBE_REFUSAL_KERNEL);
        if (!permit_growth(thread_slot, grown_bytes - size_bytes))
            return LOAD(mapped_bytes[pool]) > size_bytes;
        if (!system_calls_begin())
            return refuse(PROBE_REFUSAL_SANDBOX);
        if (LOAD(mapped_bytes[pool]) == size_bytes &&
            SYSTEM_CALL(mremap, start_address + part->offset, size_bytes, grown_bytes, 0) > 0)
            STORE(mapped_bytes[pool], grown_bytes);
        system_calls_end();
    }
    return true;
}

void pool_reserve(ProbeThreadSlot *thread_slot, ProbePool pool, uint64_t size_bytes)
{
    /* One thread is enough. More would spin for their answers, and starve the recorder. */
    if (LOAD(mapped_bytes[pool]) >= size_bytes ||
        __atomic_exchange_n(&probe_live.is_reserving, true, __ATOMIC_ACQUIRE))
        return;
    uint64_t had_bytes = LOAD(mapped_bytes[pool]);
    while (had_bytes < size_bytes && grow(thread_slot, pool, had_bytes))
        had_bytes = LOAD(mapped_bytes[pool]);
    STORE(probe_live.is_reserving, false);
}

uint32_t pool_take(ProbeThreadSlot *thread_slot, ProbePool pool, uint32_t count, bool is_optional)
{
    ProbeMemory *memory = probe_live.memory;
    uint32_t *used = &memory->used_counts[pool];
    for (uint32_t first = LOAD(*used);;) {
        uint64_t size_bytes = LOAD(mapped_bytes[pool]);
        uint64_t limit = size_bytes / parts[pool].item_bytes - parts[pool].slack_count;
        if ((uint64_t)first + count <= limit - (is_optional ? limit / 8 : 0)) {
            if (__atomic_compare_exchange_n(used, &first, first + count, true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED))
                return first;
        } else if (!grow(thread_slot, pool, size_bytes)) {
            memory->was_cramped = true;
            return 0;
        }
    }
}
