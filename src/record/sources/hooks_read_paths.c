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

static PathNode copy_node(const Paths *paths, uint32_t index, GHashTable *thread_ids)
{
    const ProbeMemory *shared = paths->context->memory->shared;
    ProbeNode node = shared->nodes[index];
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* so that no field is read from there again */
    if (node.parent == 0 || node.parent >= index)
        return (PathNode){.thread_id =
                              (intptr_t)g_hash_table_lookup(thread_ids, GUINT_TO_POINTER(index))};
    PathNode copy = {.parent = node.parent,
                     .number = node.number & PROBE_NUMBER_MASK,
                     .cpu = node.cpu,
                     .calls = believe(node.calls),
                     .ticks = believe(node.ticks),
                     .longest_ticks = believe(node.longest_ticks),
                     .stray_calls = believe(node.stray_calls),
                     .stray_ticks = believe(node.stray_ticks),
                     .thread_id = paths_at(paths, node.parent)->thread_id};
    if (node.cpu == PROBE_STRAY_CPU && node.histogram - 1 < PROBE_HISTOGRAM_LIMIT - 1)
        copy.histogram = g_memdup2(shared->histograms[node.histogram], sizeof *shared->histograms);
    return copy;
}

void paths_copy_shared(Paths *paths, GHashTable *thread_ids)
{
    uint32_t last = SHARED(paths->context->memory->shared->last_node);
    if (last >= PROBE_NODE_LIMIT) {
        hooks_context_warn_of_damage(paths->context);
        return;
    }
    for (uint32_t index = 1; index <= last; index++) {
        PathNode node = copy_node(paths, index, thread_ids);
        append(paths, &node);
    }
}
