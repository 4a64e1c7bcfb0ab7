/* Allocations by call stack. */
#include "analysis/memory/allocations.h"
#include "analysis/query/view.h"
#include "analysis/stacks/stack_table.h"

static Table *run(const Filter *filter, GError **error)
{
    g_auto(AllocationChoice) choice;
    if (!allocation_choice_init(&choice, filter, error))
        return NULL;
    bool counts = filter_number(filter, "weight");
    g_auto(StackTally) tally = stack_tally_start(filter);
    g_autoptr(Scan) scan = scan_new(filter->capture, &choice.selection);
    for (const AllocationRow *row; (row = allocation_next(&choice, scan));)
        stack_tally_add(&tally, row->span.lane, row->stack_id, counts ? 1 : row->size_bytes);
    return memory_explain(
        filter, stack_table_new(filter, tally.counts, counts ? COLUMN_COUNT : COLUMN_BYTES, error));
}

static const Parameter parameters[] = {
    {"weight", PARAMETER_CHOICE, "What to add up", "bytes", "bytes|allocations"},
    ALLOCATION_PARAMETERS("all"),
    STACK_TABLE_PARAMETERS,
    UNGROUPED_PARAMETER,
    {0}};

const View allocation_stacks_view = {.name = "allocation-stacks",
                                     .summary = "Allocations, leaks or churn by call stack",
                                     .parameters = parameters,
                                     .text_row_limit = 100,
                                     .run = run};
