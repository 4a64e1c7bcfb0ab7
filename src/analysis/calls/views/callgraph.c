/* The tree of hooked calls. It may have a million paths, so it gives only the heaviest. */
#include "analysis/calls/cost_table.h"
#include "analysis/query/id_map.h"
#include "analysis/query/pattern.h"

static const Parameter parameters[] = {
    {"by", PARAMETER_CHOICE, "Merge the threads, or keep them apart", "function",
     "function|thread"},
    {"open", PARAMETER_INTEGER, "Open the heaviest rows, until there are about this many"},
    {"toward", PARAMETER_TEXT, "Open first the rows that lead to names with this text"},
    {"under", PARAMETER_INTEGER, "Only the callees of the row with this row_id"},
    COST_PARAMETERS,
    {0}};

static const Column columns[] = {
    {"captured", "Captured call", COLUMN_FLAG, COLUMN_LINK},
    {"callees", "Callees", COLUMN_COUNT, COLUMN_EXTRA},
    {"row_id", "Row id", COLUMN_ID, COLUMN_LINK},
};

/* What is known of a node of the tree, and decided for it. */
typedef struct Branch {
    int callee_count;
    bool is_found; /* the node, or one below it, holds the text that is looked for */
    bool is_in_match;
    bool is_open;
    int row;
} Branch;

typedef struct Outline {
    const CallNode *nodes;
    int count;
    const int *ranking;
    Branch *branches; /* [TABLE_ROOT] stands for the root */
    bool *is_kept;
} Outline;

static void measure(const Outline *tree, const Filter *filter, const char *text)
{
    tree->branches[TABLE_ROOT] = (Branch){.is_open = true, .row = TABLE_ROOT};
    for (int i = 0; i < tree->count; i++) {
        Branch *branch = &tree->branches[i];
        Branch *parent = &tree->branches[tree->nodes[i].parent];
        parent->callee_count++;
        branch->is_found = text && text_holds(call_node_label(filter, &tree->nodes[i]), text);
        branch->is_in_match = branch->is_found || parent->is_in_match;
    }
    for (int i = tree->count; i--;)
        tree->branches[tree->nodes[i].parent].is_found |= tree->branches[i].is_found;
}

/* A row is opened whole or not at all, so that the viewer can fetch the rest by `under`. */
static void open_heaviest(const Outline *tree, int64_t room)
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
        tree->is_kept[i] = tree->branches[tree->nodes[i].parent].is_open;
}

/* Returns how many rows there would be without the limit. */
static int64_t keep_heaviest(const Outline *tree, int64_t limit, bool matches)
{
    int64_t count = 0;
    for (int i = 0; i < tree->count; i++) {
        const Branch *branch = &tree->branches[tree->ranking[i]];
        if (!matches || branch->is_found || branch->is_in_match)
            tree->is_kept[tree->ranking[i]] = count++ < limit || !limit;
    }
    return count;
}

static void add_rows(const Outline *tree, CostTable *costs, bool as_list)
{
    call_profile_sum_paths(costs->profile, tree->is_kept);
    for (int i = 0; i < tree->count && !filter_cancelled(costs->filter); i++) {
        int number = tree->ranking[i];
        if (!tree->is_kept[number])
            continue;
        const CallNode *node = &tree->nodes[number];
        Branch *branch = &tree->branches[number];
        Cell cells[] = {cell_integer(node->kind == NODE_CAPTURED_CALL),
                        cell_integer(branch->callee_count), cell_integer(number + 1)};
        branch->row = cost_table_add(costs, as_list ? TABLE_ROOT : tree->branches[node->parent].row,
                                     call_profile_find(costs->profile, id_key(0, number)), cells,
                                     G_N_ELEMENTS(cells));
    }
}

/* Returns how many rows the whole answer has, or 0 if the table is that. */
static int64_t choose_rows(const Outline *tree, const Filter *filter)
{
    int64_t under = filter_number(filter, "under");
    for (int i = 0; under && i < tree->count; i++)
        tree->is_kept[i] = tree->nodes[i].parent == under - 1;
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
    g_autoptr(CallTree) paths =
        call_profile_merge_paths(costs->profile, filter_number(filter, "by"));
    int count = (int)paths->nodes->len;
    g_autofree int *ranking = call_tree_rank(paths);
    g_autofree Branch *branches = g_new0(Branch, count + 1);
    g_autofree bool *is_kept = g_new0(bool, count + 1);
    Outline tree = {(const CallNode *)paths->nodes->data, count, ranking, branches + 1, is_kept};
    measure(&tree, filter, filter_text(filter, filter_text(filter, "match") ? "match" : "toward"));
    int64_t whole_count = choose_rows(&tree, filter);
    bool as_list = filter_number(filter, "under");
    add_rows(&tree, costs, as_list);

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
