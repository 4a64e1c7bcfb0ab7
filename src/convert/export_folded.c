/* Writes the call tree depth first, so only the line at hand is ever held. Nodes whose lines would
 * read the same, such as two static functions of one name, are taken together. */
#include "analysis/query/tally.h"
#include "analysis/stacks/call_tree.h"
#include "base/text.h"
#include "convert/export.h"

#define NO_NODE 0 /* the links hold a node's number plus one */

/* A node that is still to be written. */
typedef struct Pending {
    int node;
    const char *name;
    size_t prefix_bytes; /* of its parent's line */
} Pending;

typedef struct Folding {
    const Filter *filter;
    const CallTree *tree;
    int *first_child;
    int *next_sibling;
    GHashTable *names; /* as they are written, by the address of the label */
    GArray *pending;   /* the next to be written is last */
} Folding;

static void push(Folding *folding, int node, size_t prefix_bytes)
{
    const char *label = call_node_label(folding->filter, call_tree_node(folding->tree, node));
    char *name = g_hash_table_lookup(folding->names, label);
    if (!name)
        g_hash_table_insert(folding->names, (void *)label,
                            name = g_strdelimit(text_for_terminal(label), ";", ':'));
    g_array_append_val(folding->pending, ((Pending){node, name, prefix_bytes}));
}

/* Returns the weight of the node's own line. A missing or cut stack adds no frame to a line. */
static int64_t push_children(Folding *folding, int node, size_t prefix_bytes)
{
    int64_t weight = call_tree_node(folding->tree, node)->exclusive;
    for (int link = folding->first_child[node]; link != NO_NODE;
         link = folding->next_sibling[link - 1]) {
        CallNodeKind kind = call_tree_node(folding->tree, link - 1)->kind;
        if (kind == NODE_NO_STACK || kind == NODE_CUT_STACK)
            weight = sum_of(weight, push_children(folding, link - 1, prefix_bytes));
        else
            push(folding, link - 1, prefix_bytes);
    }
    return weight;
}

static int compare_last_name_first(const void *first, const void *second)
{
    return strcmp(((const Pending *)second)->name, ((const Pending *)first)->name);
}

static void sort_pending_from(GArray *pending, guint first)
{
    if (pending->len - first > 1)
        qsort(&g_array_index(pending, Pending, first), pending->len - first, sizeof(Pending),
              compare_last_name_first);
}

static void write_lines(Folding *folding, FILE *out)
{
    GArray *pending = folding->pending;
    g_autoptr(GString) line = g_string_new(NULL);
    sort_pending_from(pending, 0);
    while (pending->len > 0 && !ferror(out) && !filter_cancelled(folding->filter)) {
        guint end = pending->len, first = end;
        Pending last = g_array_index(pending, Pending, end - 1);
        g_string_truncate(line, last.prefix_bytes);
        g_string_append(line, last.name);
        int64_t weight = 0;
        for (; first > 0; first--) {
            Pending other = g_array_index(pending, Pending, first - 1);
            if (other.prefix_bytes != last.prefix_bytes || !g_str_equal(other.name, last.name))
                break;
            weight = sum_of(weight, push_children(folding, other.node, line->len + 1));
        }
        g_array_remove_range(pending, first, end - first);
        sort_pending_from(pending, first);
        if (weight) {
            fwrite(line->str, 1, line->len, out);
            fprintf(out, " %" G_GINT64_FORMAT "\n", weight);
        }
        g_string_append_c(line, ';');
    }
}

bool export_folded(const Filter *filter, FILE *out, GError **error)
{
    g_auto(StackQuery) query = {0};
    g_autoptr(CallTree) tree = call_tree_new((CallTreeShape){0});
    if (!stack_query_choose(&query, filter, error) || !call_tree_add(tree, &query, 1, error))
        return false;
    int unknown_thread = call_tree_child(tree, NULL, TABLE_ROOT, NODE_THREAD, 0);
    g_hash_table_remove_all(tree->indexes);

    g_autofree int *first_child = g_new0(int, tree->nodes->len);
    g_autofree int *next_sibling = g_new0(int, tree->nodes->len);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(Pending));
    Folding folding = {filter, tree, first_child, next_sibling, names, pending};
    for (int i = 0; i < (int)tree->nodes->len; i++) {
        const CallNode *node = call_tree_node(tree, i);
        if (node->kind == NODE_THREAD) {
            push(&folding, i, 0);
            continue;
        }
        int parent = node->parent == TABLE_ROOT ? unknown_thread : node->parent;
        next_sibling[i] = first_child[parent];
        first_child[parent] = i + 1;
    }
    write_lines(&folding, out);
    return true;
}
