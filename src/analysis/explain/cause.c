#include "analysis/explain/cause.h"

#include "analysis/explain/path_words.h"
#include "base/each.h"

/* A cause has at least this share of the excess. */
#define LEAST_SHARE 0.12

/* A path goes on into a callee that has this share of its excess. */
#define DOMINANT_SHARE 0.85

/* Work is new if a typical event has less than this share of it. */
#define NEW_SHARE 0.02

/* Callees that grew stand for their caller if they usually have this share of its time. */
#define WHOLE_SHARE 0.7

/* Work is named before up to this many times as much time without a core. */
#define MOST_READY_PER_WORK 5

#define CAUSE_LIMIT 5

typedef struct Search {
    const ExcessTree *tree;
    int64_t least_ns;
    GArray *causes;
} Search;

static bool is_large(const Search *search, const Amount *amount)
{
    return excess_of(search->tree, amount) >= search->least_ns &&
           excess_is_sure(search->tree, amount);
}

static bool is_new(const Amount *amount)
{
    return amount->typical_ns < NEW_SHARE * amount->duration_ns;
}

/* The callees of one node that are large enough to be causes. */
typedef struct Fork {
    int largest; /* -1 if there is none */
    Amount sum;
    bool has_new;
} Fork;

static Fork fork_at(const Search *search, int node)
{
    const ExcessTree *tree = search->tree;
    Fork fork = {.largest = -1};
    int64_t most_ns = 0;
    for (int child = excess_tree_branch(tree, node)->first_child; child >= 0;
         child = excess_tree_branch(tree, child)->next_sibling) {
        const Amount *amount = &excess_tree_branch(tree, child)->amount;
        if (!is_large(search, amount))
            continue;
        amount_add(&fork.sum, amount, 1);
        fork.has_new |= is_new(amount);
        if (excess_of(tree, amount) > most_ns) {
            most_ns = excess_of(tree, amount);
            fork.largest = child;
        }
    }
    return fork;
}

static CodeRank rank_on_path(const ExcessTree *tree, int node)
{
    return excess_tree_branch(tree, path_best_node(tree, node))->rank;
}

/* A path ends at a call of the C or C++ library, unless that calls the program back. */
static bool is_runtime_call(const ExcessTree *tree, int node)
{
    const Branch *branch = excess_tree_branch(tree, node);
    return branch->rank == CODE_RUNTIME && branch->best_callee_rank <= CODE_RUNTIME &&
           rank_on_path(tree, node) > CODE_RUNTIME;
}

/* Whether a node whose excess fans out is one cause, and not the caller of several. */
static bool is_one_cause(const ExcessTree *tree, int node, const Fork *fork)
{
    const Branch *branch = excess_tree_branch(tree, node);
    const Amount *amount = &branch->amount;
    if (node == branch->root)
        return false;
    bool is_own_thread = call_tree_node(tree->calls, branch->root)->id == ROOT_OWN_THREAD;
    bool has_typical = tree->subtracts && excess_tree_branch(tree, branch->root)->amount.typical_ns;
    if (excess_tree_is_trunk(tree, node) &&
        (has_typical || is_own_thread || rank_on_path(tree, node) <= CODE_RUNTIME))
        return false;
    return !tree->subtracts || is_new(amount) ||
           (!fork->has_new && fork->sum.typical_ns >= WHOLE_SHARE * amount->typical_ns);
}

/* Adds the causes under `node`, and leaves in `pending` the callees that hold others. */
static void search_from(Search *search, int node, GArray *pending)
{
    const ExcessTree *tree = search->tree;
    const Branch *branch = excess_tree_branch(tree, node);
    Fork fork = fork_at(search, node);
    bool goes_on = fork.largest >= 0 && !is_runtime_call(tree, node) &&
                   (excess_of(tree, &excess_tree_branch(tree, fork.largest)->amount) >=
                        DOMINANT_SHARE * excess_of(tree, &branch->amount) ||
                    !is_one_cause(tree, node, &fork));
    Amount rest = branch->amount;
    for (int child = branch->first_child; goes_on && child >= 0;
         child = excess_tree_branch(tree, child)->next_sibling) {
        const Amount *amount = &excess_tree_branch(tree, child)->amount;
        if (is_large(search, amount)) {
            g_array_append_val(pending, child);
            amount_add(&rest, amount, -1);
        }
    }
    /* A root's time is measured, however few its samples. */
    if (is_large(search, &rest) ||
        (node == branch->root && excess_of(tree, &rest) >= search->least_ns))
        g_array_append_vals(search->causes, &(Cause){node, rest, g_ptr_array_new()}, 1);
}

/* Time without a core is left out of the whole, so that load on the machine hides no other cause.
 */
static int64_t least_excess_ns(const ExcessTree *tree)
{
    Amount whole = {0}, ready = {0};
    for (guint node = 0; node < tree->branches->len; node++) {
        const CallNode *call = call_tree_node(tree->calls, node);
        bool is_ready = call->kind == NODE_NO_STACK && call->id == ROOT_READY;
        if (call->parent == TABLE_ROOT)
            amount_add(is_ready ? &ready : &whole, &excess_tree_branch(tree, node)->amount, 1);
    }
    int64_t excess_ns = MAX(excess_of(tree, &whole), excess_of(tree, &ready) / 4);
    return MAX(LEAST_SHARE * excess_ns, 1);
}

/* A caller's node has a lower number than its callee's. */
static int common_caller(const ExcessTree *tree, int first, int second)
{
    while (first != second) {
        int *later = first > second ? &first : &second;
        *later = excess_tree_parent(tree, *later);
    }
    return first;
}

/* Paths that part only in frames which their words leave out are one cause. */
static void join_alike(const ExcessTree *tree, GArray *causes)
{
    for (guint i = causes->len; i-- > 0;) {
        int node = g_array_index(causes, Cause, i).node;
        const char *words = path_words(tree, TABLE_ROOT, node);
        for (guint j = 0; j < i; j++) {
            Cause *other = &g_array_index(causes, Cause, j);
            int caller = common_caller(tree, node, other->node);
            if (caller == TABLE_ROOT || excess_tree_is_trunk(tree, caller) ||
                !g_str_equal(words, path_words(tree, TABLE_ROOT, other->node)))
                continue;
            other->node = caller;
            g_array_remove_index(causes, i);
            break;
        }
    }
}

/* On a busy machine, extra work brings extra time without a core. If the work alone would have made
 * a hitch, it is the cause to name first. */
static void put_work_first(const ExcessTree *tree, GArray *causes)
{
    Cause *list = (Cause *)causes->data;
    for (guint i = 0; i + 1 < causes->len; i++) {
        Cause ready = list[i];
        int64_t work_ns = excess_of(tree, &list[i + 1].amount);
        if (ready.part->longest.kind == STEP_READY &&
            work_ns > tree->explanation->typical.duration_ns &&
            work_ns > excess_of(tree, &ready.amount) / MOST_READY_PER_WORK) {
            list[i] = list[i + 1];
            list[i + 1] = ready;
        }
    }
}

/* Gives each stretch to the nearest cause above it. */
static void share_out(const ExcessTree *tree, GArray *causes)
{
    g_autofree Cause **owners = g_new0(Cause *, tree->branches->len + 1);
    FOR_EACH (Cause, cause, causes)
        owners[cause->node] = cause;
    for (guint node = 0; node < tree->branches->len; node++) {
        if (!owners[node] && excess_tree_parent(tree, node) != TABLE_ROOT)
            owners[node] = owners[excess_tree_parent(tree, node)];
    }
    FOR_EACH (Stretch, stretch, tree->stretches) {
        if (owners[stretch->node])
            g_ptr_array_add(owners[stretch->node]->stretches, stretch);
    }
}

static void add_up(const ExcessTree *tree, Cause *cause)
{
    const Part *first = explanation_part(tree->explanation, 0);
    g_autofree int64_t *excess_ns = g_new0(int64_t, tree->explanation->parts->len);
    cause->amount = (Amount){0};
    FOR_EACH_POINTER (const Stretch, stretch, cause->stretches) {
        amount_add(&cause->amount, &stretch->amount, 1);
        excess_ns[stretch->part - first] += excess_of(tree, &stretch->amount);
    }
    FOR_EACH_POINTER (const Stretch, stretch, cause->stretches) {
        if (!cause->part || excess_ns[stretch->part - first] > excess_ns[cause->part - first])
            cause->part = stretch->part;
    }
}

static int compare_excess(const void *first, const void *second, void *tree)
{
    return COMPARE(excess_of(tree, &((const Cause *)second)->amount),
                   excess_of(tree, &((const Cause *)first)->amount));
}

static void cause_clear(void *cause)
{
    g_ptr_array_unref(((Cause *)cause)->stretches);
}

/* Where the excess is spread thin, the largest root is all that can be said. */
static void add_largest_root(const ExcessTree *tree, GArray *causes)
{
    int largest = -1;
    int64_t most_ns = 0;
    for (guint node = 0; node < tree->branches->len; node++) {
        int64_t excess_ns = excess_of(tree, &excess_tree_branch(tree, node)->amount);
        if (excess_tree_parent(tree, node) == TABLE_ROOT && excess_ns > most_ns) {
            largest = node;
            most_ns = excess_ns;
        }
    }
    if (largest >= 0)
        g_array_append_vals(causes, &(Cause){.node = largest, .stretches = g_ptr_array_new()}, 1);
}

Causes *causes_new(const Filter *filter, const EventRow *event, const Likes *likes)
{
    Typical typical = likes_typical(likes, event);
    Explanation *explanation = explanation_new(filter, event, &typical);
    ExcessTree *tree = excess_tree_new(filter, explanation);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Cause));
    g_array_set_clear_func(list, cause_clear);

    Search search = {tree, least_excess_ns(tree), list};
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(int));
    for (int node = 0; (guint)node < tree->branches->len; node++) {
        if (excess_tree_parent(tree, node) == TABLE_ROOT)
            g_array_append_val(pending, node);
    }
    for (guint i = 0; i < pending->len; i++)
        search_from(&search, g_array_index(pending, int, i), pending);
    if (list->len == 0)
        add_largest_root(tree, list);
    join_alike(tree, list);
    share_out(tree, list);
    for (guint i = list->len; i-- > 0;) {
        Cause *cause = &g_array_index(list, Cause, i);
        add_up(tree, cause);
        if (excess_of(tree, &cause->amount) <= 0)
            g_array_remove_index(list, i);
    }
    g_array_sort_with_data(list, compare_excess, tree);
    put_work_first(tree, list);
    g_array_set_size(list, MIN(list->len, CAUSE_LIMIT));
    return g_memdup2(&(Causes){explanation, tree, list}, sizeof(Causes));
}

void causes_free(Causes *causes)
{
    if (!causes)
        return;
    g_array_unref(causes->list);
    excess_tree_free(causes->tree);
    explanation_free(causes->explanation);
    g_free(causes);
}
