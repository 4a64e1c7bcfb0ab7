/* Stack Analysis: identical stacks merged, as a tree or as a flat list of functions. */
#include "analysis/instructions/cache.h"
#include "analysis/stacks/language.h"
#include "analysis/stacks/stack_table.h"

static Table *run(const Filter *filter, GError **error)
{
    StackSourceKind usual = filter_number(filter, "waits") ? STACKS_OF_WAITS : STACKS_OF_SAMPLES;
    return stack_table_new(filter, stack_source_choose(filter, usual), error);
}

static const Parameter parameters[] = {
    STACK_SOURCE_PARAMETERS, STACK_TABLE_PARAMETERS,
    CODE_PARAMETER,          {"waits", PARAMETER_FLAG, "The same as --source waits"},
    GEOMETRY_PARAMETERS,     {0}};

const View stacks_view = {.name = "stacks",
                          .summary = "Stack Analysis: merged call stacks, by thread or core",
                          .parameters = parameters,
                          .text_row_limit = 100,
                          .run = run};
