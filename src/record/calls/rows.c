/* Stores a calling-context tree: works out exclusive times, the hooks' share, and recursion. */
#include "record/calls/paths.h"

/* What is worked out for one node. Times are in ticks. */
typedef struct Sums {
    int64_t row_id;
    int64_t function_id; /* 0 if the node gets no row */
    uint32_t first_child;
    uint32_t next_sibling;
    bool is_recursive;
    double callee_calls;
    double raw_inclusive;
    double raw_exclusive;
    double inclusive;
    double exclusive;
} Sums;

static bool is_stray(const PathNode *node)
{
    return node->cpu == PROBE_STRAY_CPU;
}

static void choose_nodes(Paths *paths, Sums *sums)
{
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        bool has_place = !paths_at(paths, node->parent)->parent || sums[node->parent].function_id;
        if (node->parent && has_place && (node->calls || !is_stray(node)))
            sums[index].function_id = hooks_context_hook(paths->context, node->number)->function_id;
    }
}

/* Each call costs its own node the inner part of a hook, and its caller the rest. When a node's
 * turn comes, its sums hold those of its children. */
static void settle(const HooksMemory *memory, const PathNode *node, Sums *sum)
{
    double stray_ticks = (double)node->stray_ticks;
    double stray_calls = (double)node->stray_calls;
    double inner_ticks = memory->inner_cost_ticks;
    double cost_ticks = (double)node->calls * inner_ticks +
                        (sum->callee_calls + stray_calls) * (memory->cost_ticks - inner_ticks);
    sum->raw_exclusive = MAX(0, (double)node->ticks - sum->raw_inclusive - stray_ticks);
    sum->exclusive = MAX(0, sum->raw_exclusive - cost_ticks);
    sum->raw_inclusive += sum->raw_exclusive;
    sum->inclusive += sum->exclusive;
    /* Strays call each other, and how much of that is recursion is not known. */
    if (!is_stray(node)) {
        sum->raw_inclusive += stray_ticks;
        sum->inclusive += MAX(0, stray_ticks - stray_calls * inner_ticks);
    }
}

static void add_up(Paths *paths, Sums *sums, int64_t *inclusive_counts)
{
    const HooksMemory *memory = paths->context->memory;
    size_t width = memory->counter_count;
    for (uint32_t index = paths->nodes->len; index-- > 1;) {
        const PathNode *node = paths_at(paths, index);
        Sums *sum = &sums[index];
        if (!sum->function_id)
            continue;
        settle(memory, node, sum);
        Sums *parent = &sums[node->parent];
        parent->callee_calls += (double)node->calls;
        parent->raw_inclusive += sum->raw_inclusive;
        parent->inclusive += sum->inclusive;
        sum->next_sibling = parent->first_child;
        parent->first_child = index;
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
                       .cpu = node->cpu < UINT16_MAX ? (int64_t)node->cpu : -1,
                       .function_id = sum->function_id,
                       .calls = node->calls,
                       .inclusive_ns = to_ns(sum->inclusive, tick_ns),
                       .exclusive_ns = to_ns(sum->exclusive, tick_ns),
                       .raw_inclusive_ns = to_ns(sum->raw_inclusive, tick_ns),
                       .raw_exclusive_ns = to_ns(sum->raw_exclusive, tick_ns),
                       .longest_ns = to_ns((double)node->longest_ticks, tick_ns),
                       .is_recursive = sum->is_recursive,
                       .is_trigger = node->is_trigger};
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

static void store_histogram(const Paths *paths, Revisions *revisions, uint32_t index,
                            double tick_ns)
{
    HooksContext *context = paths->context;
    const PathNode *node = paths_at(paths, index);
    CallTimeRow row = {.function_id = hooks_context_hook(context, node->number)->function_id,
                       .thread_id = node->thread_id};
    for (unsigned bar = 0; row.function_id && bar < PROBE_BAR_COUNT; bar++) {
        row.calls = (int64_t)node->histogram[bar];
        if (row.calls <= 0)
            continue;
        row.from_ns = to_ns((double)probe_bar_start_ticks(bar), tick_ns);
        row.to_ns = MAX(to_ns((double)probe_bar_start_ticks(bar + 1), tick_ns), row.from_ns + 1);
        revisions_put(revisions, STREAM_CALL_TIMES, row_key(paths, index, bar), &row);
    }
}

int64_t paths_store(Paths *paths, Revisions *revisions, double tick_ns)
{
    HooksContext *context = paths->context;
    g_autofree Sums *sums = g_new0(Sums, paths->nodes->len);
    g_autofree int64_t *inclusive_counts = g_new0(int64_t, paths->counts->len + 1);
    choose_nodes(paths, sums);
    add_up(paths, sums, inclusive_counts);
    find_all_recursion(paths, sums);

    /* A total that lacks some thread or some stretch would be no true value. */
    bool has_counts = !SHARED(context->memory->shared->counter_errno);
    int64_t stray_calls = 0;
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        if (is_stray(node) && node->histogram)
            store_histogram(paths, revisions, index, tick_ns);
        if (!sums[index].function_id)
            continue;
        store_node(revisions, row_key(paths, index, 0), node, &sums[index],
                   sums[node->parent].row_id, tick_ns);
        if (has_counts)
            store_counts(paths, revisions, index, sums[index].row_id, inclusive_counts);
        stray_calls += is_stray(node) ? node->calls : 0;
    }
    return stray_calls;
}
