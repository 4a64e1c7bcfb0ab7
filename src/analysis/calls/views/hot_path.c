/* From the outermost call of one thread, the chain of the costliest callees. */
#include "analysis/calls/cost_table.h"
#include "analysis/query/id_map.h"
#include "analysis/query/views.h"

/* The path ends where the time has spread out this far. */
#define LEAST_PERCENT 5

static const Column columns[] = {{"step", "Step", COLUMN_COUNT, COLUMN_EXTRA}};

/* A thread that only waits spends as long in its functions as one that works, so of the outermost
 * calls the one whose thread ran the most leads. Without that data, the main thread's does. */
static int64_t thread_merit(const Filter *filter, const Table *threads, int64_t thread_id)
{
    for (int row = 0; row < threads->row_count; row++) {
        Cell running = table_cell(threads, row, "running");
        if (table_cell(threads, row, "thread_id").integer == thread_id && running.type != CELL_NULL)
            return running.integer;
    }
    const ThreadRow *thread = capture_thread(filter->capture, thread_id);
    return thread->tid == capture_process(filter->capture, thread->process_id)->pid;
}

static const CallGroup *sums_of(const CallProfile *profile, int number)
{
    return call_profile_find(profile, id_key(0, number));
}

static int choose_root(const CostTable *costs, const CallTree *tree, const Table *threads)
{
    int best = 0;
    int64_t best_merit = INT64_MIN;
    for (int i = 0; i < (int)tree->nodes->len; i++) {
        const CallNode *node = call_tree_node(tree, i);
        if (node->parent != TABLE_ROOT)
            continue;
        int64_t merit =
            node->kind == NODE_CAPTURED_CALL
                ? INT64_MAX
                : thread_merit(costs->filter, threads, sums_of(costs->profile, i)->thread_id);
        if (merit > best_merit ||
            (merit == best_merit && node->inclusive > call_tree_node(tree, best)->inclusive)) {
            best = i;
            best_merit = merit;
        }
    }
    return best;
}

/* Returns each node's heaviest callee, or 0; and sums the chains of those from every root. */
static int *find_chains(CallProfile *profile, const CallTree *tree)
{
    int *next = g_new0(int, tree->nodes->len);
    g_autofree bool *in_chain = g_new0(bool, tree->nodes->len);
    for (int i = 0; i < (int)tree->nodes->len; i++) {
        const CallNode *node = call_tree_node(tree, i);
        int *rival = node->parent == TABLE_ROOT ? NULL : &next[node->parent];
        if (rival && (!*rival || node->inclusive > call_tree_node(tree, *rival)->inclusive))
            *rival = i;
    }
    for (int i = 0; i < (int)tree->nodes->len; i++) {
        int parent = call_tree_node(tree, i)->parent;
        in_chain[i] = parent == TABLE_ROOT || (in_chain[parent] && next[parent] == i);
    }
    call_profile_sum_paths(profile, in_chain);
    return next;
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(CostTable) costs = cost_table_new(filter, columns, G_N_ELEMENTS(columns), error);
    if (!costs)
        return NULL;
    g_autoptr(CallTree) tree = call_profile_merge_paths(costs->profile, true);
    if (!tree->nodes->len)
        return cost_table_finish(costs);
    g_autoptr(Table) threads =
        view_run_within(filter, (ViewCall){&threads_view, .limit = 64}, error);
    if (!threads)
        return NULL;
    g_autofree int *next = find_chains(costs->profile, tree);
    int number = choose_root(costs, tree, threads);
    costs->whole_ns = call_tree_node(tree, number)->inclusive;
    table_note(costs->table, "On %s. Each function calls the next.",
               label_thread(filter, sums_of(costs->profile, number)->thread_id));
    do {
        Cell step = cell_integer(costs->table->row_count);
        cost_table_add(costs, TABLE_ROOT, sums_of(costs->profile, number), &step, 1);
        number = next[number];
    } while (number &&
             call_tree_node(tree, number)->inclusive >= costs->whole_ns / 100 * LEAST_PERCENT);
    return cost_table_finish(costs);
}

const View hot_path_view = {.name = "hot-path",
                            .summary = "The costliest chain of hooked calls",
                            .parameters = PARAMETERS(COST_PARAMETERS),
                            .text_row_limit = 100,
                            .run = run};
