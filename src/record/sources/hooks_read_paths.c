#include "record/sources/hooks_read_paths.h"

/* Days' worth. Millions of them still add up without overflow. */
#define VALUE_LIMIT (INT64_C(1) << 50)

static uint32_t append(Paths *paths, const PathNode *node)
{
    g_array_append_vals(paths->nodes, node, 1);
    g_array_set_size(paths->counts, paths->nodes->len * paths->context->memory->counter_count);
    return paths->nodes->len - 1;
}

Paths *paths_new(HooksContext *context)
{
    Paths *paths = g_new(Paths, 1);
    *paths = (Paths){.context = context,
                     .nodes = g_array_new(false, false, sizeof(PathNode)),
                     .counts = g_array_new(false, true, sizeof(int64_t)),
                     .buckets = g_new0(uint32_t, PROBE_BUCKET_COUNT)};
    append(paths,
           &(PathNode){.cpu = PROBE_STRAY_CPU, .histogram = g_new0(uint64_t, PROBE_BAR_COUNT)});
    return paths;
}

void paths_free(Paths *paths)
{
    for (uint32_t index = 0; index < paths->nodes->len; index++) {
        if (paths_at(paths, index)->cpu == PROBE_STRAY_CPU)
            g_free(paths_at(paths, index)->histogram);
    }
    g_array_unref(paths->nodes);
    g_array_unref(paths->counts);
    g_free(paths->buckets);
    g_free(paths);
}

uint32_t paths_add_root(Paths *paths, int64_t thread_id)
{
    return append(paths, &(PathNode){.thread_id = thread_id});
}

static uint32_t insert(Paths *paths, uint32_t parent, uint32_t number, uint32_t cpu,
                       uint64_t *histogram)
{
    uint32_t *bucket = &paths->buckets[probe_bucket_of(parent, number, cpu)];
    return *bucket = append(paths, &(PathNode){.parent = parent,
                                               .number = number,
                                               .cpu = cpu,
                                               .next = *bucket,
                                               .histogram = histogram,
                                               .thread_id = paths_at(paths, parent)->thread_id});
}

uint32_t paths_add(Paths *paths, uint32_t root, uint32_t parent, uint32_t number, uint32_t cpu)
{
    uint32_t stray = paths_find(paths, root, number, PROBE_STRAY_CPU);
    if (!stray && paths->nodes->len < PROBE_NODE_LIMIT)
        stray = insert(paths, root, number, PROBE_STRAY_CPU, g_new0(uint64_t, PROBE_BAR_COUNT));
    if (paths->nodes->len >= PROBE_PATH_LIMIT)
        return stray;
    return insert(paths, parent, number, cpu, paths_at(paths, stray)->histogram);
}

static int64_t believe(uint64_t value)
{
    return value < VALUE_LIMIT ? (int64_t)value : 0;
}

static uint32_t copy_node(Paths *paths, const ProbeNode *node, uint32_t parent)
{
    const ProbeMemory *shared = paths->context->memory->shared;
    PathNode copy = {.parent = parent,
                     .number = node->number & PROBE_NUMBER_MASK,
                     .cpu = node->cpu,
                     .calls = believe(node->calls),
                     .ticks = believe(node->ticks),
                     .longest_ticks = believe(node->longest_ticks),
                     .stray_calls = believe(node->stray_calls),
                     .stray_ticks = believe(node->stray_ticks),
                     .thread_id = paths_at(paths, parent)->thread_id};
    if (node->cpu == PROBE_STRAY_CPU) {
        while (paths_at(paths, copy.parent)->parent)
            copy.parent = paths_at(paths, copy.parent)->parent;
        if (node->histogram - 1 < PROBE_HISTOGRAM_LIMIT - 1)
            copy.histogram = g_memdup2(shared->bars + node->histogram * PROBE_BAR_COUNT,
                                       PROBE_BAR_COUNT * sizeof *shared->bars);
    }
    return append(paths, &copy);
}

static void count_owed_bars(ProbeMemory *shared, uint32_t last_node)
{
    for (uint32_t index = 1; index <= last_node; index++) {
        uint32_t bar = __atomic_exchange_n(&shared->nodes[index].owed_bar, 0, __ATOMIC_RELAXED);
        if (bar < G_N_ELEMENTS(shared->bars))
            shared->bars[bar]++;
    }
}

void paths_copy_shared(Paths *paths, GHashTable *places)
{
    ProbeMemory *shared = paths->context->memory->shared;
    uint32_t last = SHARED(shared->last_node);
    if (last >= PROBE_NODE_LIMIT) {
        hooks_context_warn_of_damage(paths->context);
        return;
    }
    count_owed_bars(shared, last);
    g_autofree uint32_t *copies = g_new0(uint32_t, last + 1);
    for (uint32_t index = 1; index <= last; index++) {
        ProbeNode node = shared->nodes[index];
        __atomic_signal_fence(__ATOMIC_SEQ_CST); /* so that no field is read from there again */
        if (node.parent == 0)
            copies[index] = GPOINTER_TO_UINT(g_hash_table_lookup(places, GUINT_TO_POINTER(index)));
        else if (node.parent < index && copies[node.parent])
            copies[index] = copy_node(paths, &node, copies[node.parent]);
    }
}
