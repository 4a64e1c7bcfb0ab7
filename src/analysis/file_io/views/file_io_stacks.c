/* File I/O by call stack. */
#include "analysis/query/view.h"
#include "analysis/stacks/stack_table.h"

static Table *run(const Filter *filter, GError **error)
{
    return stack_table_new(filter, &stack_sources[STACKS_OF_FILE_IO], error);
}

static const Parameter parameters[] = {
    {"weight", PARAMETER_CHOICE, "What to add up", "time", "time|bytes|calls"},
    STACK_TABLE_PARAMETERS,
    UNGROUPED_PARAMETER,
    {0}};

const View file_io_stacks_view = {.name = "file-io-stacks",
                                  .summary = "File I/O by call stack",
                                  .parameters = parameters,
                                  .text_row_limit = 100,
                                  .run = run};
