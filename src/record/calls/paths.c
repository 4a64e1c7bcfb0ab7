#include "record/calls/paths.h"

uint32_t paths_append(Paths *paths, const PathNode *node)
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
    paths_append(
        paths, &(PathNode){.cpu = PROBE_STRAY_CPU, .histogram = g_new0(uint64_t, PROBE_BAR_COUNT)});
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
    return paths_append(paths, &(PathNode){.thread_id = thread_id});
}

static uint32_t insert(Paths *paths, uint32_t parent, uint32_t number, uint32_t cpu,
                       uint64_t *histogram)
{
    uint32_t *bucket = &paths->buckets[probe_bucket_of(parent, number, cpu)];
    return *bucket =
               paths_append(paths, &(PathNode){.parent = parent,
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
