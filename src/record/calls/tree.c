#include "record/calls/tree.h"

/* Days' worth, for each of a thousand nested calls that share a node. */
#define VALUE_LIMIT (INT64_C(1) << 60)
#define CALL_LIMIT (INT64_C(1) << 40)

/* Of a node for an early call. The probe's nodes have their own indexes as keys. */
#define EARLY_KEY_BIT (UINT32_C(1) << 31)

/* One thread's part of the tree. */
typedef struct Branch {
    uint32_t root; /* 0 if the thread has made no hooked call */
    int64_t thread_id;
    EarlyCalls *early;
    uint64_t end_ticks;
    int64_t paused_ticks;
} Branch;

struct SharedTree {
    HooksContext *context;
    GArray *ended; /* the Branches of dead threads */
};

typedef struct Copy {
    const ProbeMemory *shared;
    Paths *paths;
    uint32_t node_count;
    uint32_t *places;   /* for each of the probe's nodes, its index in `paths`; or 0 */
    GHashTable *strays; /* their indexes in `paths`, by thread and hook */
} Copy;

SharedTree *shared_tree_new(HooksContext *context)
{
    SharedTree *tree = g_new(SharedTree, 1);
    *tree = (SharedTree){context, g_array_new(false, false, sizeof(Branch))};
    return tree;
}

void shared_tree_free(SharedTree *tree)
{
    FOR_EACH (Branch, branch, tree->ended)
        g_free(branch->early);
    g_array_unref(tree->ended);
    g_free(tree);
}

static int64_t believe(uint64_t value)
{
    return value < VALUE_LIMIT ? (int64_t)value : 0;
}

static Branch branch_of(const HookedThread *thread, uint64_t ticks)
{
    const ProbeThreadSlot *thread_slot =
        &thread->context->memory->shared->thread_slots[thread->thread_slot_index];
    return (Branch){SHARED(thread_slot->root), thread->id, thread->early, ticks,
                    believe(SHARED(thread_slot->paused_ticks))};
}

typedef void OpenCallVisitor(void *context, uint32_t node, int64_t ticks);

static void each_open_call(const HookedThread *thread, uint64_t ticks, OpenCallVisitor *visit,
                           void *context)
{
    const ProbeMemory *shared = thread->context->memory->shared;
    const ProbeThreadSlot *thread_slot = &shared->thread_slots[thread->thread_slot_index];
    uint64_t own_ticks = ticks - SHARED(thread_slot->paused_ticks);
    uint32_t depth = SHARED(thread_slot->depth);
    ProbeBlock block = probe_block_load(&thread_slot->calls);
    if (depth >= block.count || (uint64_t)block.first + block.count > PROBE_CALL_LIMIT)
        return;
    for (; depth > 0; depth--) {
        const ProbeCall *call = &shared->calls[block.first + depth];
        if (!SHARED(call->slot))
            continue;
        uint32_t timing = SHARED(call->timing);
        visit(context, SHARED(call->node) % PROBE_NODE_LIMIT,
              believe(timing < PROBE_COARSE_STEP ? own_ticks - SHARED(call->start_ticks)
                                                 : probe_ticks_since(shared, timing, ticks)));
    }
}

static void add_to_shared_node(void *memory, uint32_t node, int64_t ticks)
{
    __atomic_fetch_add(&((ProbeMemory *)memory)->nodes[node].ticks, ticks, __ATOMIC_RELAXED);
}

void shared_tree_end_thread(SharedTree *tree, HookedThread *thread, uint64_t ticks)
{
    each_open_call(thread, ticks, add_to_shared_node, tree->context->memory->shared);
    Branch branch = branch_of(thread, ticks);
    g_array_append_val(tree->ended, branch);
    thread->early = NULL;
}

/* The tree cannot be divided by time, so it hangs under the early calls that are still open. */
static void add_branch(Copy *copy, const Branch *branch)
{
    const EarlyCalls *early = branch->early;
    uint32_t node = paths_add_root(copy->paths, branch->thread_id);
    for (uint32_t index = 0; early && index < early->open_count; index++) {
        uint64_t until_ticks = MIN(early->until_ticks[index], branch->end_ticks);
        int64_t ticks = (int64_t)(until_ticks - early->from_ticks) - branch->paused_ticks;
        uint32_t key = EARLY_KEY_BIT | ((uint32_t)branch->thread_id * EARLY_CALL_LIMIT + index);
        node = paths_append(copy->paths, &(PathNode){.parent = node,
                                                     .number = early->calls[index].number,
                                                     .cpu = PROBE_UNKNOWN_CPU,
                                                     .ticks = MAX(0, ticks),
                                                     .thread_id = branch->thread_id,
                                                     .key = key});
    }
    if (branch->root && branch->root < copy->node_count)
        copy->places[branch->root] = node;
}

static void count_in_bar(PathNode *stray, uint8_t bar)
{
    if (!stray->histogram && !stray->only_bar) {
        stray->only_bar = bar;
        return;
    }
    if (!stray->histogram) {
        stray->histogram = g_new0(uint64_t, PROBE_BAR_COUNT);
        stray->histogram[stray->only_bar]++;
    }
    stray->histogram[bar]++;
}

static uint32_t copy_node(Copy *copy, const ProbeNode *node, uint32_t index)
{
    Paths *paths = copy->paths;
    uint32_t parent = copy->places[node->parent];
    PathNode path = {.parent = parent,
                     .number = node->number & PROBE_NUMBER_MASK,
                     .cpu = node->cpu,
                     .calls = node->calls < CALL_LIMIT ? (int64_t)node->calls : 0,
                     .ticks = believe(node->ticks),
                     .longest_ticks = MIN(probe_unpack_ticks(node->longest), believe(node->ticks)),
                     .home = node->home < index ? copy->places[node->home] : 0,
                     .set = node->set,
                     .stray_ticks = believe(node->stray_ticks),
                     .thread_id = paths_at(paths, parent)->thread_id,
                     .key = index};
    if (paths->context->memory->spares_brief_calls && node->timed_calls != UINT32_MAX)
        path.untimed_calls = MAX(0, path.calls - node->timed_calls);
    path.last_bar = node->owed_bar % PROBE_BAR_COUNT;
    void *stray_key = GSIZE_TO_POINTER((uint64_t)path.thread_id * PROBE_HOOK_LIMIT + path.number);
    if (node->cpu == PROBE_STRAY_CPU && !SHARED(copy->shared->nodes[node->parent].parent)) {
        while (paths_at(paths, path.parent)->parent)
            path.parent = paths_at(paths, path.parent)->parent;
        if (node->histogram - 1 < PROBE_WORD_LIMIT - PROBE_BAR_COUNT)
            path.histogram = g_memdup2(copy->shared->words + node->histogram,
                                       PROBE_BAR_COUNT * sizeof *path.histogram);
        g_hash_table_insert(copy->strays, stray_key, GUINT_TO_POINTER(paths->nodes->len));
    }
    uint32_t stray = GPOINTER_TO_UINT(g_hash_table_lookup(copy->strays, stray_key));
    path.only_bar = stray ? 0 : path.last_bar;
    uint32_t place = paths_append(paths, &path);
    if (stray)
        paths_at(paths, stray)->barless_calls += path.untimed_calls;
    if (stray && node->owed_bar && node->owed_bar < PROBE_BAR_COUNT)
        count_in_bar(paths_at(paths, stray), node->owed_bar);
    return place;
}

static void add_to_copied_node(void *context, uint32_t node, int64_t ticks)
{
    Copy *copy = context;
    if (node >= copy->node_count)
        return;
    PathNode *path = paths_at(copy->paths, copy->places[node]);
    path->ticks = MIN(path->ticks + ticks, VALUE_LIMIT);
}

Paths *shared_tree_copy(const SharedTree *tree, const GPtrArray *threads, uint64_t ticks)
{
    const ProbeMemory *shared = tree->context->memory->shared;
    Paths *paths = paths_new(tree->context);
    uint32_t node_count = SHARED(shared->used_counts[PROBE_NODES]);
    if (node_count > PROBE_NODE_LIMIT) {
        hooks_context_warn_of_damage(tree->context);
        return paths;
    }
    g_autofree uint32_t *places = g_new0(uint32_t, node_count);
    g_autoptr(GHashTable) strays = g_hash_table_new(NULL, NULL);
    Copy copy = {shared, paths, node_count, places, strays};
    FOR_EACH (Branch, branch, tree->ended)
        add_branch(&copy, branch);
    for (guint index = 0; index < threads->len; index++) {
        Branch branch = branch_of(threads->pdata[index], ticks);
        add_branch(&copy, &branch);
    }
    bool has_been_full = node_count >= PROBE_PATH_LIMIT || SHARED(shared->was_cramped);
    for (uint32_t index = 1; index < node_count; index++) {
        uint32_t parent = SHARED(shared->nodes[index].parent);
        ProbeNode node = shared->nodes[index];
        __atomic_signal_fence(__ATOMIC_SEQ_CST); /* so that no field is read from there again */
        node.parent = parent;
        /* The stray of a function that was called once holds nothing, and there may be many. */
        bool is_empty = node.cpu == PROBE_STRAY_CPU && !node.histogram && !has_been_full;
        if (parent && parent < index && places[parent] && !is_empty)
            places[index] = copy_node(&copy, &node, index);
    }
    for (guint index = 0; index < threads->len; index++)
        each_open_call(threads->pdata[index], ticks, add_to_copied_node, &copy);
    return paths;
}
