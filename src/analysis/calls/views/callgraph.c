/* The tree of hooked calls. It may have a million paths, so it gives only the heaviest. */
#include "analysis/calls/cost_table.h"
#include "analysis/query/id_map.h"
#include "analysis/query/pattern.h"
#include "analysis/query/table_stream.h"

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

/* The node's sums have been made. */
static int add_row(const Outline *tree, CostTable *costs, int parent_row, int number)
{
    Cell cells[] = {cell_integer(tree->nodes[number].kind == NODE_CAPTURED_CALL),
                    cell_integer(tree->branches[number].callee_count), cell_integer(number + 1)};
    return cost_table_add(costs, parent_row, call_profile_find(costs->profile, id_key(0, number)),
                          cells, G_N_ELEMENTS(cells));
}

static void add_rows(const Outline *tree, CostTable *costs, bool as_list)
{
    call_profile_sum_paths(costs->profile, tree->is_kept);
    for (int i = 0; i < tree->count && !filter_cancelled(costs->filter); i++) {
        int number = tree->ranking[i];
        int parent_row = as_list ? TABLE_ROOT : tree->branches[tree->nodes[number].parent].row;
        if (tree->is_kept[number])
            tree->branches[number].row = add_row(tree, costs, parent_row, number);
    }
}

/* Returns the nodes' numbers, each followed by its descendants, and siblings by rank. */
static int *order_depth_first(const Outline *tree)
{
    g_autofree int *sizes = g_new0(int, tree->count);
    g_autofree int *next_places = g_new0(int, tree->count + 1); /* of children; [0] is for roots */
    for (int i = tree->count; i--;) {
        sizes[i]++;
        if (tree->nodes[i].parent != TABLE_ROOT)
            sizes[tree->nodes[i].parent] += sizes[i];
    }
    int *order = g_new(int, tree->count);
    for (int i = 0; i < tree->count; i++) {
        int number = tree->ranking[i];
        int *place = &next_places[tree->nodes[number].parent + 1];
        order[*place] = number;
        next_places[number + 1] = *place + 1;
        *place += sizes[number];
    }
    return order;
}

/* Writes out the kept rows, and holds the sums of only a batch of them at a time. */
static void stream_rows(const Outline *tree, CostTable *costs)
{
    g_autofree int *order = order_depth_first(tree);
    g_autofree int *depths = g_new(int, tree->count);
    g_autofree bool *is_in_batch = g_new(bool, tree->count);
    for (int i = 0; i < tree->count; i++)
        depths[i] = tree->nodes[i].parent == TABLE_ROOT ? 0 : depths[tree->nodes[i].parent] + 1;
    costs->table->is_tree = true;
    for (int first = 0; first < tree->count && !filter_cancelled(costs->filter);
         first += STREAM_BATCH_ROWS) {
        int end = MIN(first + STREAM_BATCH_ROWS, tree->count);
        memset(is_in_batch, 0, tree->count);
        for (int i = first; i < end; i++)
            is_in_batch[order[i]] = tree->is_kept[order[i]];
        g_hash_table_remove_all(costs->profile->group_numbers);
        g_array_set_size(costs->profile->groups, 0);
        call_profile_sum_paths(costs->profile, is_in_batch);
        for (int i = first; i < end; i++) {
            if (!is_in_batch[order[i]])
                continue;
            add_row(tree, costs, TABLE_ROOT, order[i]);
            if (!table_stream_drain(costs->filter->stream, costs->table, depths[order[i]]))
                return;
        }
    }
}

static bool wants_all_by_rank(const Filter *filter)
{
    return !filter_text(filter, "sort") && !filter_number(filter, "offset") &&
           !filter_number(filter, "limit") && !filter_number(filter, "under");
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
    g_hash_table_remove_all(paths->indexes);
    int count = (int)paths->nodes->len;
    g_autofree int *ranking = call_tree_rank(paths);
    g_autofree Branch *branches = g_new0(Branch, count + 1);
    g_autofree bool *is_kept = g_new0(bool, count + 1);
    Outline tree = {(const CallNode *)paths->nodes->data, count, ranking, branches + 1, is_kept};
    measure(&tree, filter, filter_text(filter, filter_text(filter, "match") ? "match" : "toward"));
    int64_t whole_count = choose_rows(&tree, filter);
    bool as_list = filter_number(filter, "under");
    table_show_if(costs->table, "thread", filter->thread_ids->len > 1);
    if (filter->stream && whole_count > STREAM_BATCH_ROWS && wants_all_by_rank(filter)) {
        stream_rows(&tree, costs);
        return g_steal_pointer(&costs->table);
    }
    add_rows(&tree, costs, as_list);

    Table *table = cost_table_finish(costs);
    table->is_tree = !as_list;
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
