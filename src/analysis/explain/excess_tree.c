#include "analysis/explain/excess_tree.h"

#include <math.h>

#include "analysis/query/id_map.h"
#include "analysis/timeline/track.h"
#include "base/each.h"

/* An event is set against the typical ones if it is this many times as long. */
#define LEAST_RATIO 1.2

/* A sample stands for at most this many periods; more running time than that went unsampled. */
#define MOST_PERIODS_PER_SAMPLE 1.5

#define TRUNK_SHARE 0.95

/* The running time of the own thread or of the others, and the samples in it. */
typedef struct Pool {
    double running_ns;
    double sample_count;
    double sample_ns; /* what one sample stands for */
} Pool;

typedef struct Builder {
    ExcessTree *tree;
    Pool pools[2], typical_pools[2]; /* by root */
    GArray *entries;
    GHashTable *numbers; /* of `traits`, by function id or frame id */
    GArray *traits;
} Builder;

void amount_add(Amount *sum, const Amount *more, int sign)
{
    sum->duration_ns += sign * more->duration_ns;
    sum->typical_ns += sign * more->typical_ns;
    sum->measured_excess_ns += sign * more->measured_excess_ns;
    sum->sample_count += sign * more->sample_count;
    sum->typical_sample_count += sign * more->typical_sample_count;
}

static int root_of(const Part *part)
{
    return part->parent == TABLE_ROOT ? ROOT_OWN_THREAD : ROOT_OTHER_THREADS;
}

static void settle(Pool *pool, int64_t period_ns)
{
    double each_ns = pool->running_ns / MAX(pool->sample_count, 1e-9);
    pool->sample_ns = each_ns > MOST_PERIODS_PER_SAMPLE * period_ns ? period_ns : each_ns;
}

static void fill_pools(Builder *builder)
{
    const Explanation *explanation = builder->tree->explanation;
    FOR_EACH (const Part, part, explanation->parts) {
        if (!part_is_sampled(part))
            continue;
        builder->pools[root_of(part)].running_ns += part->duration_ns;
        builder->typical_pools[root_of(part)].running_ns += part->typical_ns;
    }
    FOR_EACH (const PartStack, stack, explanation->stacks) {
        const Part *part = explanation_part(explanation, stack->part);
        if (!part_is_sampled(part))
            continue;
        builder->pools[root_of(part)].sample_count += stack->count;
        builder->typical_pools[root_of(part)].sample_count += stack->typical_count;
    }
    int64_t period_ns = sample_period_ns(builder->tree->filter->capture);
    for (int root = ROOT_OWN_THREAD; root <= ROOT_OTHER_THREADS; root++) {
        settle(&builder->pools[root], period_ns);
        settle(&builder->typical_pools[root], period_ns);
    }
}

static CodeTraits traits_of(Builder *builder, const StackEntry *entry)
{
    int64_t function_id = entry->location->function_id;
    guint earlier_count = builder->traits->len;
    CodeTraits *traits = id_map_element(builder->numbers, builder->traits,
                                        id_key(function_id, entry->frame->module_id));
    if (builder->traits->len > earlier_count)
        *traits = code_traits_of(builder->tree->filter->capture, entry);
    return *traits;
}

/* Finds or adds a node. `entry` is NULL for a root. */
static int enter(Builder *builder, int parent, CallNodeKind kind, int64_t id,
                 const StackEntry *entry)
{
    ExcessTree *tree = builder->tree;
    int node = call_tree_child(tree->calls, NULL, parent, kind, id);
    if ((guint)node < tree->branches->len)
        return node;
    Branch branch = {.root = node, .first_child = -1, .next_sibling = -1};
    if (entry) {
        Branch *caller = excess_tree_branch(tree, parent);
        CodeTraits traits = traits_of(builder, entry);
        branch = (Branch){.rank = traits.rank,
                          .signs = traits.signs | caller->signs,
                          .module_id = entry->frame->module_id,
                          .root = caller->root,
                          .first_child = -1,
                          .next_sibling = caller->first_child};
        caller->first_child = node;
    }
    g_array_append_val(tree->branches, branch);
    return node;
}

/* Returns the node of the innermost entry. Direct recursion takes one node. */
static int enter_stack(Builder *builder, int root_id, int64_t stack_id)
{
    Capture *capture = builder->tree->filter->capture;
    bool is_whole = capture_stack(capture, stack_id)->complete;
    int node = enter(builder, TABLE_ROOT, is_whole ? NODE_THREAD : NODE_CUT_STACK, root_id, NULL);
    int64_t last_id = 0;
    for (guint i = builder->entries->len; i-- > 0;) {
        const StackEntry *entry = &g_array_index(builder->entries, StackEntry, i);
        int64_t id = entry->location->function_id;
        if (capture_module(capture, entry->frame->module_id)->kind == MODULE_KERNEL)
            break;
        if (!id || id != last_id)
            node = enter(builder, node, id ? NODE_FUNCTION : NODE_NAMELESS_FRAME,
                         id ? id : entry->frame->id, entry);
        last_id = id;
    }
    return node;
}

static Amount measured(const ExcessTree *tree, int64_t duration_ns, int64_t typical_ns)
{
    Amount amount = {duration_ns, typical_ns};
    amount.measured_excess_ns = excess_of(tree, &amount);
    return amount;
}

static void add_stack(Builder *builder, const PartStack *stack)
{
    ExcessTree *tree = builder->tree;
    const Part *part = explanation_part(tree->explanation, stack->part);
    Stretch stretch = {.part = part};
    int root_id = root_of(part);
    if (part_is_sampled(part)) {
        stretch.amount = (Amount){stack->count * builder->pools[root_id].sample_ns,
                                  stack->typical_count * builder->typical_pools[root_id].sample_ns,
                                  0, stack->count, stack->typical_count};
    } else {
        stretch.amount = measured(tree, stack->duration_ns, stack->typical_ns);
    }
    capture_expand_stack(tree->filter->capture, stack->stack_id, builder->entries);
    if (stack->stack_id)
        stretch.node = enter_stack(builder, root_id, stack->stack_id);
    else
        stretch.node = enter(
            builder, TABLE_ROOT, NODE_NO_STACK,
            part->longest.kind == STEP_READY ? ROOT_READY : ROOT_FIRST_PART + stack->part, NULL);
    stretch.kernel_work = kernel_work_words(tree->filter, builder->entries);
    stretch.yields = stack_yields(tree->filter->capture, stack->stack_id) ||
                     (stretch.kernel_work && strstr(stretch.kernel_work, "sched_yield"));
    g_array_append_val(tree->stretches, stretch);
}

static double unsampled_share(const Pool *pool)
{
    return 1 - pool->sample_count * pool->sample_ns / MAX(pool->running_ns, 1);
}

/* Running time that no sample stands for is shared among the parts that ran. */
static void add_unsampled(Builder *builder, int number)
{
    ExcessTree *tree = builder->tree;
    const Part *part = explanation_part(tree->explanation, number);
    Amount amount =
        measured(tree, part->duration_ns * unsampled_share(&builder->pools[root_of(part)]),
                 part->typical_ns * unsampled_share(&builder->typical_pools[root_of(part)]));
    if (amount.duration_ns <= 0)
        return;
    int node = enter(builder, TABLE_ROOT, NODE_NO_STACK, ROOT_FIRST_PART + number, NULL);
    g_array_append_vals(tree->stretches, &(Stretch){part, node, amount}, 1);
}

ExcessTree *excess_tree_new(const Filter *filter, const Explanation *explanation)
{
    const Typical *typical = &explanation->typical;
    ExcessTree *tree = g_new(ExcessTree, 1);
    *tree = (ExcessTree){filter,
                         explanation,
                         typical->count && explanation->event.span.duration_ns >
                                               LEAST_RATIO * typical->duration_ns,
                         call_tree_new((CallTreeShape){0}),
                         g_array_new(FALSE, FALSE, sizeof(Branch)),
                         g_array_new(FALSE, FALSE, sizeof(Stretch)),
                         samples_per_stack(filter->capture)};
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    g_autoptr(GHashTable) numbers = id_map_new(NULL);
    g_autoptr(GArray) traits = g_array_new(FALSE, TRUE, sizeof(CodeTraits));
    Builder builder = {.tree = tree, .entries = entries, .numbers = numbers, .traits = traits};
    fill_pools(&builder);
    FOR_EACH (const PartStack, stack, explanation->stacks)
        add_stack(&builder, stack);
    for (guint i = 0; i < explanation->parts->len; i++) {
        if (part_is_sampled(explanation_part(explanation, i)))
            add_unsampled(&builder, i);
    }
    FOR_EACH (const Stretch, stretch, tree->stretches)
        amount_add(&excess_tree_branch(tree, stretch->node)->amount, &stretch->amount, 1);
    for (int node = tree->branches->len; node-- > 0;) {
        int parent = excess_tree_parent(tree, node);
        if (parent == TABLE_ROOT)
            continue;
        const Branch *callee = excess_tree_branch(tree, node);
        Branch *caller = excess_tree_branch(tree, parent);
        amount_add(&caller->amount, &callee->amount, 1);
        CodeRank rank = MAX(callee->rank, callee->best_callee_rank);
        caller->best_callee_rank = MAX(caller->best_callee_rank, rank);
    }
    return tree;
}

void excess_tree_free(ExcessTree *tree)
{
    call_tree_free(tree->calls);
    g_array_unref(tree->branches);
    g_array_unref(tree->stretches);
    g_free(tree);
}

bool excess_is_sure(const ExcessTree *tree, const Amount *amount)
{
    /* A count of samples varies by about its square root. */
    double usual = tree->subtracts ? amount->typical_sample_count : 0;
    double variance = MAX(usual, 0) * tree->samples_per_stack;
    return amount->measured_excess_ns > excess_of(tree, amount) / 2 ||
           amount->sample_count - usual >= MAX(FEWEST_SAMPLES, 2 * sqrt(variance));
}

bool excess_tree_is_trunk(const ExcessTree *tree, int node)
{
    const Branch *branch = excess_tree_branch(tree, node);
    const Amount *whole = &excess_tree_branch(tree, branch->root)->amount;
    return branch->amount.duration_ns >= TRUNK_SHARE * whole->duration_ns &&
           branch->amount.typical_ns >= TRUNK_SHARE * whole->typical_ns;
}
