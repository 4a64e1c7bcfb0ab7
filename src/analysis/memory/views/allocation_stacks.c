/* Allocations by call stack. */
#include "analysis/query/view.h"
#include "analysis/stacks/stack_table.h"

static Table *run(const Filter *filter, GError **error)
{
    return stack_table_new(filter, &stack_sources[STACKS_OF_ALLOCATIONS], error);
}

static const Parameter parameters[] = {{"weight", PARAMETER_CHOICE, "What to add up", "bytes",
                                        "bytes|allocations|live-bytes|live-allocations"},
                                       ALLOCATION_KIND_PARAMETERS("all"),
                                       STACK_TABLE_PARAMETERS,
                                       UNGROUPED_PARAMETER,
                                       {0}};

const View allocation_stacks_view = {.name = "allocation-stacks",
                                     .summary = "Allocations, leaks or churn by call stack",
                                     .parameters = parameters,
                                     .text_row_limit = 100,
                                     .run = run};
