/* Stack Analysis: identical stacks merged, as a tree or as a flat list of functions. */
#include "analysis/query/view.h"
#include "analysis/stacks/stack_table.h"

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(EventScope) scope = NULL;
    if (!event_scope_choose(filter, &scope, error))
        return NULL;
    bool of_waits = filter_number(filter, "waits");
    Selection selection =
        filter_selection(filter, of_waits ? STREAM_THREAD_STATES : STREAM_SAMPLES);
    g_autoptr(GArray) counts = stack_counts_new(filter, &selection, filter->grouping, scope);
    Table *table =
        stack_table_new(filter, counts, of_waits ? COLUMN_DURATION : COLUMN_COUNT, error);
    if (table && table->row_count == 0 && table->notes->len == 0 && scope)
        table_note(table, "No stack here lies inside that event.");
    if (table && !of_waits)
        stack_counts_explain_lack(filter, counts, table);
    return table ? view_explain_absence(filter, selection.kind, table) : NULL;
}

static const Parameter parameters[] = {
    STACK_TABLE_PARAMETERS,
    {"waits", PARAMETER_FLAG, "Add up time off a core, in place of samples", NULL, NULL},
    EVENT_SCOPE_PARAMETERS,
    {0}};

const View stacks_view = {.name = "stacks",
                          .summary = "Stack Analysis: merged call stacks, by thread or core",
                          .parameters = parameters,
                          .text_row_limit = 100,
                          .run = run};
