/* Grows the calling-context tree, which all threads share, each under a root of its own. */
#include "probe/steps.h"

/* Returns the next index, or 0 at the limit. */
static uint32_t take_index(uint32_t *last, uint32_t limit)
{
    uint32_t index = LOAD(*last);
    while (index + 1 < limit) {
        if (__atomic_compare_exchange_n(last, &index, index + 1, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return index + 1;
    }
    return 0;
}

uint32_t tree_add_root(void)
{
    return take_index(&probe_live.memory->last_node, PROBE_NODE_LIMIT);
}

/* A signal handler may add the same node meanwhile. The recorder takes the two as they are. */
static uint32_t add_node(uint32_t parent, uint32_t number, uint32_t cpu, uint32_t histogram)
{
    ProbeMemory *memory = probe_live.memory;
    uint32_t limit = cpu == PROBE_STRAY_CPU ? PROBE_NODE_LIMIT : PROBE_PATH_LIMIT;
    uint32_t index = take_index(&memory->last_node, limit);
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

static uint32_t find_or_add_stray(uint32_t root, uint32_t number)
{
    ProbeMemory *memory = probe_live.memory;
    uint32_t index = tree_find(memory, root, number, PROBE_STRAY_CPU);
    if (index)
        return index;
    uint32_t histogram = take_index(&memory->last_histogram, PROBE_HISTOGRAM_LIMIT);
    touch(&memory->bars[histogram * PROBE_BAR_COUNT]);
    touch(&memory->bars[(histogram + 1) * PROBE_BAR_COUNT - 1]);
    return add_node(root, number, PROBE_STRAY_CPU, histogram);
}

uint32_t tree_find_or_add(const ProbeSeat *seat, uint32_t parent, uint32_t number, uint32_t cpu)
{
    ProbeMemory *memory = probe_live.memory;
    uint32_t index = tree_find(memory, parent, number, cpu);
    if (index || !parent)
        return index;
    uint32_t stray = find_or_add_stray(seat->calls[0].node, number);
    index = add_node(parent, number, cpu, memory->nodes[stray].histogram);
    return index ? index : stray;
}
