/* Grows the calling-context tree, which all threads share, each under a root of its own. */
#include "target/probe/steps.h"

/* A signal handler may add the same node meanwhile. The recorder takes the two as they are. */
static uint32_t add_node(ProbeThreadSlot *thread_slot, uint32_t parent, uint32_t number,
                         uint32_t cpu, uint32_t histogram)
{
    ProbeMemory *memory = probe_live.memory;
    bool is_path = cpu != PROBE_STRAY_CPU;
    if (is_path && LOAD(memory->used_counts[PROBE_NODES]) >= PROBE_PATH_LIMIT)
        return 0;
    uint32_t index = pool_take(thread_slot, PROBE_NODES, 1, is_path);
    if (!index)
        return 0;
    ProbeNode *node = &memory->nodes[index];
    node->number = number;
    node->cpu = cpu;
    node->histogram = histogram;
    STORE(node->parent, parent);
    uint32_t *bucket = &memory->buckets[probe_bucket_of(parent, number, cpu)];
    uint32_t first = LOAD(*bucket);
    do
        node->next = first;
    while (!__atomic_compare_exchange_n(bucket, &first, index, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED));
    return index;
}

static uint32_t find_or_add_stray(ProbeThreadSlot *thread_slot, uint32_t number)
{
    uint32_t root = probe_thread.calls->node;
    ProbeMemory *memory = probe_live.memory;
    uint32_t index = tree_find(memory, root, number, PROBE_STRAY_CPU);
    if (index)
        return index;
    uint32_t histogram = pool_take(thread_slot, PROBE_WORDS, PROBE_BAR_COUNT, false);
    touch_all(&memory->words[histogram], PROBE_BAR_COUNT * sizeof *memory->words);
    return add_node(thread_slot, root, number, PROBE_STRAY_CPU, histogram);
}

uint32_t tree_find_or_add(ProbeThreadSlot *thread_slot, uint32_t parent, uint32_t number,
                          uint32_t cpu)
{
    ProbeMemory *memory = probe_live.memory;
    uint32_t index = tree_find(memory, parent, number, cpu);
    if (index || !parent)
        return index;
    uint32_t stray = find_or_add_stray(thread_slot, number);
    index = add_node(thread_slot, parent, number, cpu, memory->nodes[stray].histogram);
    return index ? index : stray;
}
