/* Stores a calling-context tree: its rows, their counters and histograms, and which are recursive.
 */
#include "record/calls/times.h"

static void choose_nodes(Paths *paths, Sums *sums)
{
    /* A stray node gets a row only if it has calls or callees. */
    for (uint32_t index = 1; index < paths->nodes->len; index++)
        sums[paths_at(paths, index)->parent].has_children = true;
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        bool has_place = !paths_at(paths, node->parent)->parent || sums[node->parent].function_id;
        bool is_used = node->calls || sums[index].has_children || !paths_is_stray(paths, node);
        if (node->parent && has_place && is_used)
            sums[index].function_id = hooks_context_hook(paths->context, node->number)->function_id;
    }
}

static void link_and_count(Paths *paths, Sums *sums, int64_t *inclusive_counts)
{
    size_t width = paths->context->memory->counter_count;
    for (uint32_t index = paths->nodes->len; index-- > 1;) {
        const PathNode *node = paths_at(paths, index);
        if (!sums[index].function_id)
            continue;
        sums[index].next_sibling = sums[node->parent].first_child;
        sums[node->parent].first_child = index;
        for (size_t counter = 0; counter < width; counter++) {
            inclusive_counts[index * width + counter] += paths_counts(paths, index)[counter];
            inclusive_counts[node->parent * width + counter] +=
                inclusive_counts[index * width + counter];
        }
    }
}

/* Walks one thread's tree, with a count for each function of the ancestors that have it. */
static void find_recursion(const Paths *paths, Sums *sums, uint32_t root, uint32_t *open_counts)
{
    for (uint32_t index = sums[root].first_child; index && index != root;) {
        sums[index].is_recursive = open_counts[sums[index].function_id]++ > 0;
        uint32_t next = sums[index].first_child;
        while (!next && index != root) {
            open_counts[sums[index].function_id]--;
            next = sums[index].next_sibling;
            index = paths_at(paths, index)->parent;
        }
        index = next;
    }
}

static void find_all_recursion(const Paths *paths, Sums *sums)
{
    int64_t last_id = 0;
    for (uint32_t index = 1; index < paths->nodes->len; index++)
        last_id = MAX(last_id, sums[index].function_id);
    g_autofree uint32_t *open_counts = g_new0(uint32_t, last_id + 1);
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        if (!paths_at(paths, index)->parent)
            find_recursion(paths, sums, index, open_counts);
    }
}

static int64_t to_ns(double ticks, double tick_ns)
{
    return (int64_t)MIN(ticks * tick_ns + 0.5, 0x1p60);
}

/* Of one of the rows that belong to a node. */
static uint64_t row_key(const Paths *paths, uint32_t index, unsigned part)
{
    uint32_t key = paths_at(paths, index)->key;
    return (uint64_t)part << 32 | (key ? key : index);
}

static void store_node(Revisions *revisions, uint64_t key, const PathNode *node, Sums *sum,
                       int64_t parent_id, double tick_ns)
{
    CallNodeRow row = {.parent_id = parent_id,
                       .thread_id = node->thread_id,
                       .cpu = node->cpu < PROBE_STRAY_CPU ? (int64_t)node->cpu : -1,
                       .function_id = sum->function_id,
                       .calls = node->calls,
                       .inclusive_ns = to_ns(sum->inclusive, tick_ns),
                       .exclusive_ns = to_ns(sum->exclusive, tick_ns),
                       .raw_inclusive_ns = to_ns(sum->raw_inclusive, tick_ns),
                       .raw_exclusive_ns = to_ns(sum->raw_exclusive, tick_ns),
                       .longest_ns = to_ns((double)node->longest_ticks, tick_ns),
                       .is_recursive = sum->is_recursive,
                       .is_trigger = node->is_trigger,
                       .untimed_calls = node->untimed_calls};
    sum->row_id = revisions_put(revisions, STREAM_CALL_NODES, key, &row);
}

static void store_counts(const Paths *paths, Revisions *revisions, uint32_t index, int64_t node_id,
                         const int64_t *inclusive_counts)
{
    Session *session = paths->context->session;
    size_t width = paths->context->memory->counter_count;
    for (size_t counter = 0; counter < width; counter++) {
        CallCounterRow row = {.node_id = node_id,
                              .inclusive = inclusive_counts[index * width + counter],
                              .exclusive = paths_counts(paths, index)[counter],
                              .counter = session->options->counters[counter]};
        revisions_put(revisions, STREAM_CALL_COUNTERS, row_key(paths, index, counter), &row);
    }
}

/* Calls that were only counted are shared among the bars of brief calls, as the timed ones lie. */
static void add_untimed_calls(const HooksMemory *memory, const PathNode *stray)
{
    unsigned end_bar = probe_bar_of(2 * memory->brief_ticks);
    double timed_count = 0;
    for (unsigned bar = 1; bar < end_bar; bar++)
        timed_count += (uint32_t)MIN(stray->histogram[bar], UINT32_MAX);
    int64_t left_count = stray->barless_calls;
    for (unsigned bar = 1; bar < end_bar && timed_count > 0; bar++) {
        double count = (uint32_t)MIN(stray->histogram[bar], UINT32_MAX);
        int64_t added_count = (int64_t)((double)left_count * (count / timed_count));
        stray->histogram[bar] += added_count;
        left_count -= added_count;
        timed_count -= count;
    }
}

static void store_histogram(const Paths *paths, Revisions *revisions, uint32_t index,
                            double tick_ns)
{
    HooksContext *context = paths->context;
    const PathNode *node = paths_at(paths, index);
    CallTimeRow row = {.function_id = hooks_context_hook(context, node->number)->function_id,
                       .thread_id = node->thread_id};
    if (node->barless_calls && node->histogram)
        add_untimed_calls(context->memory, node);
    unsigned first_bar = MAX(1, node->histogram ? 0 : node->only_bar);
    unsigned end_bar = node->histogram ? PROBE_BAR_COUNT : node->only_bar + 1;
    for (unsigned bar = first_bar; row.function_id && bar < end_bar; bar++) {
        row.calls = node->histogram ? (int64_t)node->histogram[bar] : 1;
        if (row.calls <= 0)
            continue;
        row.from_ns = to_ns((double)probe_bar_start_ticks(bar), tick_ns);
        row.to_ns = MAX(to_ns((double)probe_bar_start_ticks(bar + 1), tick_ns), row.from_ns + 1);
        revisions_put(revisions, STREAM_CALL_TIMES, row_key(paths, index, bar), &row);
    }
}

PathLosses paths_store(Paths *paths, Revisions *revisions, double tick_ns,
                       const SampledTimes *sampled)
{
    HooksContext *context = paths->context;
    g_autofree Sums *sums = g_new0(Sums, paths->nodes->len);
    g_autofree int64_t *inclusive_counts = g_new0(int64_t, paths->counts->len + 1);
    choose_nodes(paths, sums);
    times_work_out(paths, sums, sampled, tick_ns);
    link_and_count(paths, sums, inclusive_counts);
    find_all_recursion(paths, sums);

    /* A total that lacks some thread or some stretch would be no true value. */
    bool has_counts = !SHARED(context->memory->shared->counter_errno);
    PathLosses losses = {0};
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        if (paths_is_stray(paths, node) || node->only_bar)
            store_histogram(paths, revisions, index, tick_ns);
        if (!sums[index].function_id)
            continue;
        store_node(revisions, row_key(paths, index, 0), node, &sums[index],
                   sums[node->parent].row_id, tick_ns);
        if (has_counts)
            store_counts(paths, revisions, index, sums[index].row_id, inclusive_counts);
        if (paths_is_stray(paths, node))
            losses.callerless_calls += node->calls;
        else if (!node->set)
            losses.pathless_calls += node->calls;
    }
    return losses;
}
