/* GPU memory that was live in the range, by call stack. */
#include "analysis/query/view.h"
#include "analysis/stacks/stack_table.h"

static Table *run(const Filter *filter, GError **error)
{
    StackSourceKind kind =
        filter_number(filter, "resources") ? STACKS_OF_GPU_RESOURCES : STACKS_OF_GPU_MEMORY;
    return stack_table_new(filter, &stack_sources[kind], error);
}

static const Parameter parameters[] = {
    {"resources", PARAMETER_FLAG, "Buffers and images, in place of allocations", NULL, NULL},
    WEIGHT_PARAMETER,
    STACK_TABLE_PARAMETERS,
    UNGROUPED_PARAMETER,
    {0}};

const View gpu_memory_stacks_view = {.name = "gpu-memory-stacks",
                                     .summary = "GPU memory by call stack",
                                     .parameters = parameters,
                                     .text_row_limit = 100,
                                     .run = run};
