/* Grows the calling-context tree, which all threads share, each under a root of its own. */
#include "target/probe/steps.h"

/* So many brief calls of a new path are timed, at least. */
#define FIRST_EXCESS 2

/* What a new node starts with. A `home` of 0 stands for the node itself. */
typedef struct Seed {
    uint32_t parent;
    uint32_t number;
    uint16_t cpu;
    uint32_t histogram;
    uint32_t home;
    uint32_t set;
} Seed;

/* A signal handler may add the same node meanwhile. The recorder takes the two as they are. */
static uint32_t add_node(ProbeThreadSlot *thread_slot, Seed seed)
{
    ProbeMemory *memory = probe_live.memory;
    bool is_path = seed.set;
    if (is_path && LOAD(memory->used_counts[PROBE_NODES]) >= PROBE_PATH_LIMIT)
        return 0;
    uint32_t index = pool_take(thread_slot, PROBE_NODES, 1, is_path);
    if (!index)
        return 0;
    ProbeNode *node = &memory->nodes[index];
    node->number = seed.number;
    node->cpu = seed.cpu;
    node->histogram = seed.histogram;
    node->home = seed.home ? seed.home : index;
    node->set = seed.set;
    node->excess = FIRST_EXCESS;
    STORE(node->parent, seed.parent);
    uint32_t *bucket = &memory->buckets[probe_bucket_of(seed.parent, seed.number, seed.cpu)];
    uint32_t first = LOAD(*bucket);
    do
        node->next = first;
    while (!__atomic_compare_exchange_n(bucket, &first, index, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED));
    return index;
}

uint32_t tree_add_root(ProbeThreadSlot *thread_slot)
{
    uint32_t index = pool_take(thread_slot, PROBE_NODES, 1, false);
    if (index)
        probe_live.memory->nodes[index].set = probe_set_with(0, ~index);
    return index;
}

static uint32_t find_stray(uint32_t number)
{
    return tree_find(probe_live.memory, probe_thread.calls->node, number, PROBE_STRAY_CPU);
}

static uint32_t add_stray(ProbeThreadSlot *thread_slot, uint32_t number)
{
    return add_node(thread_slot,
                    (Seed){probe_thread.calls->node, number, PROBE_STRAY_CPU, 0, 0, 0});
}

/* A function gets a histogram at its second call, since a large program calls many only once. */
static uint32_t histogram_of(ProbeThreadSlot *thread_slot, uint32_t stray)
{
    ProbeMemory *memory = probe_live.memory;
    uint32_t *place = &memory->nodes[stray].histogram;
    if (stray && !LOAD(*place)) {
        uint32_t none = 0;
        uint32_t histogram = pool_take(thread_slot, PROBE_WORDS, PROBE_BAR_COUNT, false);
        touch_all(&memory->words[histogram], PROBE_BAR_COUNT * sizeof *memory->words);
        __atomic_compare_exchange_n(place, &none, histogram, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    }
    return LOAD(*place);
}

static bool is_open(const ProbeThreadSlot *thread_slot, uint32_t number)
{
    const ProbeCall *calls = LOAD(probe_thread.calls);
    uint32_t depth = LOAD(thread_slot->depth);
    for (int left = PROBE_RECURSION_REACH; depth > 0 && left > 0; depth--, left--) {
        if (calls[depth].number == number && calls[depth].slot)
            return true;
    }
    return false;
}

static uint32_t add_path(ProbeThreadSlot *thread_slot, Seed seed)
{
    ProbeMemory *memory = probe_live.memory;
    seed.set = memory->nodes[seed.parent].set;
    if (!is_open(thread_slot, seed.number))
        seed.set = probe_set_with(seed.set, seed.number);
    if (LOAD(memory->used_counts[PROBE_NODES]) < PROBE_UNFOLDED_LIMIT)
        return add_node(thread_slot, seed);
    uint32_t *place = &memory->homes[probe_home_place(seed.set, seed.number)];
    uint32_t home = LOAD(*place);
    /* The histogram stands for the thread and the function. */
    if (seed.histogram && memory->nodes[home].set == seed.set &&
        memory->nodes[home].histogram == seed.histogram)
        seed.home = home;
    uint32_t index = add_node(thread_slot, seed);
    if (index && !seed.home)
        STORE(*place, index);
    return index;
}

/* For a call from a stray's child, or one whose path finds the tree full. */
static uint32_t add_among_strays(ProbeThreadSlot *thread_slot, Seed seed, uint32_t stray)
{
    ProbeMemory *memory = probe_live.memory;
    const ProbeNode *parent = &memory->nodes[seed.parent];
    if (!stray || !parent->parent)
        return stray;
    if (parent->set) {
        seed.parent = find_stray(parent->number);
        seed.cpu = PROBE_STRAY_CPU;
    }
    seed.home = stray;
    uint32_t index = tree_find(memory, seed.parent, seed.number, seed.cpu);
    if (!index && seed.parent)
        index = add_node(thread_slot, seed);
    return index ? index : stray;
}

uint32_t tree_find_or_add(ProbeThreadSlot *thread_slot, const ProbeCall *caller, uint32_t number,
                          uint16_t cpu)
{
    ProbeMemory *memory = probe_live.memory;
    uint32_t parent = caller->home;
    uint32_t index = tree_find(memory, parent, number, cpu);
    if (!parent || memory->nodes[index].histogram)
        return index;
    /* A new path misses the caches at each step, so the steps overlap. */
    uint32_t set = memory->nodes[parent].set;
    __builtin_prefetch(&memory->homes[probe_home_place(probe_set_with(set, number), number)]);
    __builtin_prefetch(&memory->homes[probe_home_place(set, number)]);
    uint32_t stray = find_stray(number);
    Seed seed = {parent, number, cpu, histogram_of(thread_slot, stray), 0, 0};
    stray = stray ? stray : add_stray(thread_slot, number);
    if (!index && memory->nodes[parent].set)
        index = add_path(thread_slot, seed);
    if (!index)
        index = add_among_strays(thread_slot, seed, stray);
    if (index && seed.histogram)
        memory->nodes[index].histogram = seed.histogram;
    return index;
}
