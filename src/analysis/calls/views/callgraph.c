/* The tree of hooked calls. It may have a million paths, so it gives only the heaviest. */
#include "analysis/calls/cost_table.h"
#include "analysis/query/label.h"
#include "analysis/query/pattern.h"

static const Parameter parameters[] = {
    {"by", PARAMETER_CHOICE, "Merge the threads, or keep them apart", "function",
     "function|thread"},
    {"open", PARAMETER_INTEGER, "Open the heaviest rows, until there are about this many", NULL,
     NULL},
    {"toward", PARAMETER_TEXT, "Open first the rows that lead to names with this text", NULL, NULL},
    {"under", PARAMETER_INTEGER, "Only the callees of the row with this row_id", NULL, NULL},
    COST_PARAMETERS,
    {0}};

static const Column columns[] = {
    {"captured", "Captured call", COLUMN_FLAG, COLUMN_LINK},
    {"callees", "Callees", COLUMN_COUNT, COLUMN_EXTRA},
    {"row_id", "Row id", COLUMN_ID, COLUMN_LINK},
};

/* What is known of a group, and decided for it. */
typedef struct Branch {
    int64_t weight_ns; /* at most its parent's, so that it ranks after that */
    int callee_count;
    bool is_found; /* it, or something below it, holds the text that is looked for */
    bool is_in_match;
    bool is_kept;
    bool is_open;
    int row;
} Branch;

typedef struct Tree {
    CostTable *costs;
    int count;
    Branch *branches; /* [-1] stands for the root */
    int *ranking;
} Tree;

static const CallGroup *group_at(const Tree *tree, int number)
{
    return call_profile_group(tree->costs->profile, number);
}

static void measure(Tree *tree, const char *text)
{
    tree->branches[TABLE_ROOT] =
        (Branch){.weight_ns = INT64_MAX, .is_kept = true, .is_open = true, .row = TABLE_ROOT};
    for (int i = 0; i < tree->count; i++) {
        const CallGroup *group = group_at(tree, i);
        Branch *branch = &tree->branches[i];
        Branch *parent = &tree->branches[group->parent];
        parent->callee_count++;
        branch->weight_ns =
            group->is_trigger ? parent->weight_ns : MIN(group->inclusive_ns, parent->weight_ns);
        branch->is_found =
            text && text_holds(label_function(tree->costs->filter, group->function_id), text);
        branch->is_in_match = branch->is_found || parent->is_in_match;
        tree->ranking[i] = i;
    }
    for (int i = tree->count; i--;)
        tree->branches[group_at(tree, i)->parent].is_found |= tree->branches[i].is_found;
}

static int compare_weights(const void *left, const void *right, void *context)
{
    const Branch *branches = context;
    int64_t a = branches[*(const int *)left].weight_ns, b = branches[*(const int *)right].weight_ns;
    return (a < b) - (a > b);
}

/* A row is opened whole or not at all, so that the viewer can fetch the rest by `under`. */
static void open_heaviest(Tree *tree, int64_t room)
{
    room -= tree->branches[TABLE_ROOT].callee_count;
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < tree->count && room > 0; i++) {
            Branch *branch = &tree->branches[tree->ranking[i]];
            if (!branch->is_open && (pass || branch->is_found)) {
                branch->is_open = true;
                room -= branch->callee_count;
            }
        }
    }
    for (int i = 0; i < tree->count; i++)
        tree->branches[i].is_kept = tree->branches[group_at(tree, i)->parent].is_open;
}

/* Returns how many rows there would be without the limit. */
static int64_t keep_heaviest(Tree *tree, int64_t limit, bool matches)
{
    int64_t count = 0;
    for (int i = 0; i < tree->count; i++) {
        Branch *branch = &tree->branches[tree->ranking[i]];
        if (!matches || branch->is_found || branch->is_in_match)
            branch->is_kept = count++ < limit || !limit;
    }
    return count;
}

static void add_rows(Tree *tree, bool as_list)
{
    for (int i = 0; i < tree->count && !filter_cancelled(tree->costs->filter); i++) {
        int number = tree->ranking[i];
        const CallGroup *group = group_at(tree, number);
        Branch *branch = &tree->branches[number];
        Cell cells[] = {cell_integer(group->is_trigger), cell_integer(branch->callee_count),
                        cell_integer(number + 1)};
        if (branch->is_kept)
            branch->row = cost_table_add(tree->costs,
                                         as_list ? TABLE_ROOT : tree->branches[group->parent].row,
                                         group, cells, G_N_ELEMENTS(cells));
    }
}

/* Returns how many rows the whole answer has, or 0 if the table is that. */
static int64_t choose_rows(Tree *tree, const Filter *filter)
{
    int64_t under = filter_number(filter, "under");
    for (int i = 0; under && i < tree->count; i++)
        tree->branches[i].is_kept = group_at(tree, i)->parent == under - 1;
    if (under)
        return 0;
    if (filter_number(filter, "open")) {
        open_heaviest(tree, filter_number(filter, "open"));
        return tree->count;
    }
    /* The first rows of a tree are only its first branch, so a limit keeps its heaviest instead. */
    int64_t limit = filter_text(filter, "offset") ? 0 : filter_number(filter, "limit");
    return keep_heaviest(tree, limit, filter_text(filter, "match") != NULL);
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(CostTable) costs = cost_table_new(filter, columns, G_N_ELEMENTS(columns), error);
    if (!costs)
        return NULL;
    call_profile_merge_paths(costs->profile, filter_number(filter, "by"));
    int count = (int)costs->profile->groups->len;
    g_autofree Branch *branches = g_new0(Branch, count + 1);
    g_autofree int *ranking = g_new0(int, count + 1);
    Tree tree = {costs, count, branches + 1, ranking};
    measure(&tree, filter_text(filter, filter_text(filter, "match") ? "match" : "toward"));
    g_qsort_with_data(ranking, count, sizeof *ranking, compare_weights, tree.branches);
    int64_t whole_count = choose_rows(&tree, filter);
    bool as_list = filter_number(filter, "under");
    add_rows(&tree, as_list);

    Table *table = cost_table_finish(costs);
    table->is_tree = !as_list;
    table_show_if(table, "thread", filter->thread_ids->len > 1);
    if (!table_sort(table, filter_text(filter, "sort"), error))
        g_clear_pointer(&table, table_free);
    else
        table_page(table, filter_number(filter, "offset"), filter_number(filter, "limit"));
    if (table && whole_count)
        table->total_row_count = whole_count;
    return table;
}

const View callgraph_view = {.name = "callgraph",
                             .summary = "The tree of hooked calls",
                             .parameters = parameters,
                             .text_row_limit = 60,
                             .pages_itself = true,
                             .run = run};
