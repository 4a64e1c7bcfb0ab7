#include "analysis/calls/profile.h"

#include "analysis/query/id_map.h"
#include "analysis/query/tally.h"

#define LEFT_OUT (-2)

static int counter_number(CallProfile *profile, const char *name)
{
    int number = 0;
    while (number < profile->counter_count && !g_str_equal(profile->counters[number], name))
        number++;
    if (number == profile->counter_count && number < CALL_COUNTER_LIMIT)
        profile->counters[profile->counter_count++] = name;
    return number;
}

static void read_counters(CallProfile *profile)
{
    Capture *capture = profile->capture;
    int64_t last_id = capture_last_id(capture, STREAM_CALL_COUNTERS);
    for (int64_t id = 1; id <= last_id; id++) {
        const CallCounterRow *row = capture_find(capture, STREAM_CALL_COUNTERS, id);
        if (row)
            counter_number(profile, row->counter);
    }
    profile->node_counts = g_new0(CallCount, (profile->node_count + 1) * profile->counter_count);
    for (int64_t id = 1; id <= last_id; id++) {
        const CallCounterRow *row = capture_find(capture, STREAM_CALL_COUNTERS, id);
        const CallNodeRow *node = row ? call_profile_node(profile, row->node_id) : NULL;
        int number = node ? counter_number(profile, row->counter) : CALL_COUNTER_LIMIT;
        if (number == CALL_COUNTER_LIMIT)
            continue;
        profile->node_counts[node->id * profile->counter_count + number] =
            (CallCount){row->inclusive, row->exclusive};
        id_set_add(profile->counted_threads, node->thread_id);
    }
}

CallProfile *call_profile_new(Capture *capture, const GArray *thread_ids)
{
    CallProfile *profile = g_new(CallProfile, 1);
    *profile = (CallProfile){capture, thread_ids, capture_last_id(capture, STREAM_CALL_NODES),
                             .counted_threads = id_set_new(), .group_numbers = id_map_new(NULL)};
    read_counters(profile);
    profile->groups =
        g_array_new(FALSE, TRUE, sizeof(CallGroup) + profile->counter_count * sizeof(CallCount));
    for (int64_t id = 1; id <= profile->node_count; id++) {
        const CallNodeRow *node = call_profile_node(profile, id);
        profile->total_ns = sum_of(profile->total_ns, node ? node->exclusive_ns : 0);
        profile->untimed_calls = sum_of(profile->untimed_calls, node ? node->untimed_calls : 0);
    }
    return profile;
}

void call_profile_free(CallProfile *profile)
{
    if (!profile)
        return;
    g_hash_table_unref(profile->group_numbers);
    g_array_unref(profile->groups);
    g_array_unref(profile->counted_threads);
    g_free(profile->tree_numbers);
    g_free(profile->node_counts);
    g_free(profile);
}

const CallNodeRow *call_profile_node(const CallProfile *profile, int64_t id)
{
    const CallNodeRow *node = capture_find(profile->capture, STREAM_CALL_NODES, id);
    return node && (!profile->thread_ids || id_set_has(profile->thread_ids, node->thread_id))
               ? node
               : NULL;
}

const CallNodeRow *call_profile_parent(const CallProfile *profile, const CallNodeRow *node)
{
    return node->parent_id < node->id ? call_profile_node(profile, node->parent_id) : NULL;
}

static void add_to(int64_t *sum, int64_t value)
{
    *sum = sum_of(*sum, value);
}

int call_profile_add(CallProfile *profile, void *key, const CallNodeRow *node, bool is_nested)
{
    guint earlier_count = profile->groups->len;
    CallGroup *group = id_map_element(profile->group_numbers, profile->groups, key);
    if (profile->groups->len > earlier_count)
        *group = (CallGroup){node->function_id, node->thread_id, .cpu = node->cpu};
    group->has_many_threads |= group->thread_id != node->thread_id;
    group->has_many_cores |= group->cpu != node->cpu;
    group->is_counted |= id_set_has(profile->counted_threads, node->thread_id);
    group->longest_ns = MAX(group->longest_ns, node->longest_ns);
    add_to(&group->calls, node->calls);
    add_to(&group->untimed_calls, node->untimed_calls);
    add_to(&group->exclusive_ns, node->exclusive_ns);
    add_to(&group->raw_exclusive_ns, node->raw_exclusive_ns);
    add_to(&group->inclusive_ns, is_nested ? 0 : node->inclusive_ns);
    add_to(&group->raw_inclusive_ns, is_nested ? 0 : node->raw_inclusive_ns);
    for (int i = 0; i < profile->counter_count; i++) {
        const CallCount *count = &profile->node_counts[node->id * profile->counter_count + i];
        add_to(&group->counts[i].exclusive, count->exclusive);
        add_to(&group->counts[i].inclusive, is_nested ? 0 : count->inclusive);
    }
    return (int)(((char *)group - profile->groups->data) /
                 g_array_get_element_size(profile->groups));
}

const CallGroup *call_profile_find(const CallProfile *profile, void *key)
{
    int number = GPOINTER_TO_INT(g_hash_table_lookup(profile->group_numbers, key));
    return number ? call_profile_group(profile, number - 1) : NULL;
}

void call_profile_flatten(CallProfile *profile, CallSplit split)
{
    g_autoptr(GHashTable) place_numbers = id_map_new(NULL);
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, 1);
    for (int64_t id = 1; id <= profile->node_count; id++) {
        const CallNodeRow *node = call_profile_node(profile, id);
        if (!node)
            continue;
        void *key = id_key(split & SPLIT_BY_THREAD ? node->thread_id : 0,
                           split & SPLIT_BY_CORE ? node->cpu : 0);
        const char *place = id_map_element(place_numbers, places, key);
        call_profile_add(profile, id_key(node->function_id, place - places->data), node,
                         node->is_recursive);
    }
}

CallTree *call_profile_merge_paths(CallProfile *profile, bool by_thread)
{
    CallTree *tree = call_tree_new((CallTreeShape){0});
    int *numbers = profile->tree_numbers = g_new0(int, profile->node_count + 1);
    for (int64_t id = profile->node_count; id > 0; id--) {
        const CallNodeRow *node = call_profile_node(profile, id);
        const CallNodeRow *parent = node ? call_profile_parent(profile, node) : NULL;
        if (parent && (node->is_trigger || numbers[id] == LEFT_OUT))
            numbers[parent->id] = LEFT_OUT;
    }
    for (int64_t id = 1; id <= profile->node_count; id++) {
        const CallNodeRow *node = call_profile_node(profile, id);
        if (!node)
            numbers[id] = LEFT_OUT;
        if (!node || numbers[id] == LEFT_OUT)
            continue;
        const CallNodeRow *parent = call_profile_parent(profile, node);
        int above = parent && numbers[parent->id] != LEFT_OUT ? numbers[parent->id] : TABLE_ROOT;
        bool is_apart = by_thread && above == TABLE_ROOT && !node->is_trigger;
        numbers[id] = call_tree_child(tree, id_key(is_apart ? node->thread_id : 0, -1), above,
                                      node->is_trigger ? NODE_CAPTURED_CALL : NODE_FUNCTION,
                                      node->function_id);
        add_to(&call_tree_node(tree, numbers[id])->inclusive, node->inclusive_ns);
        add_to(&call_tree_node(tree, numbers[id])->exclusive, node->exclusive_ns);
    }
    return tree;
}

void call_profile_sum_paths(CallProfile *profile, const bool *wanted)
{
    for (int64_t id = 1; id <= profile->node_count; id++) {
        int number = profile->tree_numbers[id];
        if (number >= 0 && wanted[number])
            call_profile_add(profile, id_key(0, number), call_profile_node(profile, id), false);
    }
}

double hook_cost_ns(Capture *capture)
{
    const char *text = capture_metadata(capture, "hook_cost_ps");
    int64_t cost_ps = 0;
    g_ascii_string_to_signed(text ? text : "", 10, 0, INT32_MAX, &cost_ps, NULL);
    return (double)cost_ps / 1000;
}
