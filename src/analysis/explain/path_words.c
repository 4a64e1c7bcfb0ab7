#include "analysis/explain/path_words.h"

#include "analysis/query/label.h"

/* A longer path loses its middle. */
#define SHOWN_LIMIT 7
#define SHOWN_AT_START 2

static CodeRank rank_at(const ExcessTree *tree, int node)
{
    return excess_tree_branch(tree, node)->rank;
}

int path_best_node(const ExcessTree *tree, int node)
{
    int best = node;
    for (; node != TABLE_ROOT; node = excess_tree_parent(tree, node))
        best = rank_at(tree, node) > rank_at(tree, best) ? node : best;
    return best;
}

/* Adds a node's name without a template's arguments, unless the path has that name already. */
static void show(const ExcessTree *tree, int node, GPtrArray *names)
{
    const char *name = call_node_label(tree->filter, call_tree_node(tree->calls, node));
    g_autoptr(GString) plain = g_string_new(NULL);
    int depth = 0;
    bool is_plain = *name == '<' || strstr(name, "operator<") || strstr(name, "operator>") ||
                    strstr(name, "operator->") || rank_at(tree, node) == CODE_SCRIPT;
    for (const char *at = name; *at; at++) {
        depth += !is_plain && *at == '<';
        if (depth == 0)
            g_string_append_c(plain, *at);
        depth -= depth > 0 && *at == '>';
    }
    if (!g_ptr_array_find_with_equal_func(names, plain->str, g_str_equal, NULL))
        g_ptr_array_add(names, (void *)label_printf(tree->filter, "%s", plain->str));
}

/* Adds what the preferred code called: the first named call, and the last if that is a library's.
 * A path that ends in a module of which it has no name says which that is. So does one whose last
 * name is in every frame, as `main` is in a stripped program. */
static void show_callees(const ExcessTree *tree, const int *nodes, int count, int caller,
                         GPtrArray *names)
{
    int first = -1, last = -1;
    for (int i = 0; i < count; i++) {
        CodeRank rank = rank_at(tree, nodes[i]);
        first = first < 0 && rank > CODE_UNNAMED ? nodes[i] : first;
        last = rank > CODE_RUNTIME ? nodes[i] : last;
    }
    if (first >= 0)
        show(tree, first, names);
    if (last >= 0)
        show(tree, last, names);
    if (count == 0 || rank_at(tree, nodes[count - 1]) > CODE_UNNAMED)
        return;
    int named = last >= 0 ? last : first >= 0 ? first : caller;
    int64_t module_id = excess_tree_branch(tree, nodes[count - 1])->module_id;
    if (names->len == 0)
        show(tree, nodes[count - 1], names);
    else if (module_id != excess_tree_branch(tree, named)->module_id ||
             (named == caller && excess_tree_is_trunk(tree, caller)))
        g_ptr_array_add(names,
                        (void *)label_printf(tree->filter, "code in %s",
                                             label_module(tree->filter->capture, module_id)));
}

/* How many nodes at the start are trunk, which is left out but for enough to give context. */
static int trunk_length(const ExcessTree *tree, const int *nodes, int last_best)
{
    const Branch *root = excess_tree_branch(tree, excess_tree_branch(tree, nodes[0])->root);
    int length = 0, kept = 0;
    while (root->amount.typical_ns && tree->subtracts && length <= last_best &&
           excess_tree_is_trunk(tree, nodes[length]))
        length++;
    CodeRank best = rank_at(tree, nodes[last_best]);
    for (int i = last_best; i >= 0; i--) {
        if (kept >= 2 && i < length)
            return i + 1;
        kept += rank_at(tree, nodes[i]) == best;
    }
    return 0;
}

const char *path_words(const ExcessTree *tree, int above, int node)
{
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(int));
    for (int at = node; at != above && excess_tree_parent(tree, at) != TABLE_ROOT;
         at = excess_tree_parent(tree, at))
        g_array_prepend_val(path, at);
    const int *nodes = (const int *)path->data;
    int count = path->len;

    /* In a program without names, only the C library's start has any, and it says nothing. */
    int best = path_best_node(tree, node), last_best = -1;
    for (int i = 0; i < count && rank_at(tree, best) > CODE_RUNTIME; i++)
        last_best = nodes[i] == best ? i : last_best;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    int first = above == TABLE_ROOT && last_best >= 0 ? trunk_length(tree, nodes, last_best) : 0;
    for (int i = first; i <= last_best; i++) {
        bool is_lambda =
            strstr(call_node_label(tree->filter, call_tree_node(tree->calls, nodes[i])), "{lambda");
        if (rank_at(tree, nodes[i]) == rank_at(tree, best) && (!is_lambda || i == last_best))
            show(tree, nodes[i], names);
    }
    int callee = last_best + 1;
    if (above == TABLE_ROOT && last_best < 0 && count > 0) {
        int64_t module_id = excess_tree_branch(tree, nodes[count - 1])->module_id;
        bool ends_in_runtime = false;
        for (callee = count; callee > 0; callee--) {
            if (excess_tree_branch(tree, nodes[callee - 1])->module_id != module_id)
                break;
            ends_in_runtime |= rank_at(tree, nodes[callee - 1]) == CODE_RUNTIME;
        }
        if (ends_in_runtime && callee > 0)
            show(tree, nodes[callee - 1], names);
    }
    if (callee < count)
        show_callees(tree, nodes + callee, count - callee, best, names);

    if (names->len > SHOWN_LIMIT) {
        g_ptr_array_remove_range(names, SHOWN_AT_START, names->len - SHOWN_LIMIT);
        names->pdata[SHOWN_AT_START] = "...";
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *words = g_strjoinv(" > ", (char **)names->pdata);
    return label_printf(tree->filter, "%s", words);
}
