#include "record/calls/paths.h"

uint32_t paths_append(Paths *paths, const PathNode *node)
{
    g_array_append_vals(paths->nodes, node, 1);
    g_array_set_size(paths->counts, paths->nodes->len * paths->context->memory->counter_count);
    uint32_t index = paths->nodes->len - 1;
    paths_at(paths, index)->home = node->home ? node->home : index;
    return index;
}

Paths *paths_new(HooksContext *context)
{
    Paths *paths = g_new(Paths, 1);
    *paths = (Paths){.context = context,
                     .nodes = g_array_new(false, false, sizeof(PathNode)),
                     .counts = g_array_new(false, true, sizeof(int64_t)),
                     .buckets = g_new0(uint32_t, PROBE_BUCKET_COUNT),
                     .homes = g_new0(uint32_t, PROBE_HOME_COUNT)};
    paths_append(
        paths, &(PathNode){.cpu = PROBE_STRAY_CPU, .histogram = g_new0(uint64_t, PROBE_BAR_COUNT)});
    return paths;
}

void paths_free(Paths *paths)
{
    for (uint32_t index = 0; index < paths->nodes->len; index++) {
        if (paths_is_stray(paths, paths_at(paths, index)))
            g_free(paths_at(paths, index)->histogram);
    }
    g_array_unref(paths->nodes);
    g_array_unref(paths->counts);
    g_free(paths->buckets);
    g_free(paths->homes);
    g_free(paths);
}

uint32_t paths_add_root(Paths *paths, int64_t thread_id)
{
    return paths_append(
        paths, &(PathNode){.thread_id = thread_id, .set = probe_set_with(0, ~paths->nodes->len)});
}

static uint32_t insert(Paths *paths, PathNode node)
{
    uint32_t *bucket = &paths->buckets[probe_bucket_of(node.parent, node.number, node.cpu)];
    node.next = *bucket;
    node.thread_id = paths_at(paths, node.parent)->thread_id;
    return *bucket = paths_append(paths, &node);
}

static uint32_t find_or_add_stray(Paths *paths, uint32_t root, uint32_t number)
{
    uint32_t stray = paths_find(paths, root, number, PROBE_STRAY_CPU);
    if (stray || paths->nodes->len >= PROBE_NODE_LIMIT)
        return stray;
    return insert(paths, (PathNode){root, number, PROBE_STRAY_CPU,
                                    .histogram = g_new0(uint64_t, PROBE_BAR_COUNT)});
}

static uint32_t add_path(Paths *paths, PathNode node, bool is_open)
{
    node.set = paths_at(paths, node.parent)->set;
    if (!is_open)
        node.set = probe_set_with(node.set, node.number);
    if (paths->nodes->len < PROBE_UNFOLDED_LIMIT)
        return insert(paths, node);
    uint32_t *place = &paths->homes[probe_home_place(node.set, node.number)];
    const PathNode *home = paths_at(paths, *place);
    if (home->set != node.set || home->histogram != node.histogram)
        return *place = insert(paths, node);
    node.home = *place;
    return insert(paths, node);
}

/* By the rules of target/probe/tree.c. */
uint32_t paths_add(Paths *paths, uint32_t root, uint32_t parent, uint32_t number, uint32_t cpu,
                   bool is_open)
{
    uint32_t stray = find_or_add_stray(paths, root, number);
    PathNode node = {parent, number, cpu, .histogram = paths_at(paths, stray)->histogram};
    if (paths_at(paths, parent)->set) {
        if (paths->nodes->len < PROBE_PATH_LIMIT)
            return add_path(paths, node, is_open);
        if (parent == root)
            return stray;
        node.parent = find_or_add_stray(paths, root, paths_at(paths, parent)->number);
        node.cpu = PROBE_STRAY_CPU;
        uint32_t index = paths_find(paths, node.parent, number, node.cpu);
        if (index)
            return index;
    }
    node.home = stray;
    return node.parent && paths->nodes->len < PROBE_NODE_LIMIT ? insert(paths, node) : stray;
}
