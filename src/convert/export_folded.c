#include "analysis/query/label.h"
#include "base/text.h"
#include "convert/export.h"

static void add_frame(GString *line, const char *name)
{
    g_autofree char *safe = g_strdelimit(text_for_terminal(name), ";", ':');
    g_string_append_printf(line, "%s%s", line->len ? ";" : "", safe);
}

static gboolean print_line(void *line, void *count, void *out)
{
    fprintf(out, "%s %zu\n", (char *)line, GPOINTER_TO_SIZE(count));
    return FALSE;
}

static int compare_lines(const void *first, const void *second, void *context G_GNUC_UNUSED)
{
    return strcmp(first, second);
}

typedef struct Folding {
    const StackQuery *query;
    GTree *lines; /* stacks that differ only in their addresses share one */
} Folding;

static void add_stack(const WeightedStack *stack, const GArray *entries, void *context)
{
    const Folding *folding = context;
    const Filter *filter = folding->query->filter;
    int64_t weight = stack->weights[folding->query->weight];
    if (!weight)
        return;
    GString *line = g_string_new(NULL);
    add_frame(line, label_thread(filter, stack->thread_id));
    for (guint depth = entries->len; depth-- > 0;)
        add_frame(line, label_stack_entry(filter, &g_array_index(entries, StackEntry, depth)));
    gsize total = GPOINTER_TO_SIZE(g_tree_lookup(folding->lines, line->str)) + weight;
    g_tree_insert(folding->lines, g_string_free(line, FALSE), GSIZE_TO_POINTER(total));
}

bool export_folded(const Filter *filter, FILE *out, GError **error)
{
    g_autoptr(GTree) lines = g_tree_new_full(compare_lines, NULL, g_free, NULL);
    g_auto(StackQuery) query = {0};
    if (!stack_query_choose(&query, filter, error) ||
        !stack_query_visit(&query, add_stack, &(Folding){&query, lines}, error))
        return false;
    g_tree_foreach(lines, print_line, out);
    return true;
}
