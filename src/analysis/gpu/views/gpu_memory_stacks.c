/* GPU memory that was live in the range, by call stack. */
#include "analysis/stacks/stack_table.h"

STACK_VIEW(gpu_memory_stacks_view, "gpu-memory-stacks", "GPU memory by call stack",
           filter_number(filter, "resources") ? STACKS_OF_GPU_RESOURCES : STACKS_OF_GPU_MEMORY,
           {"resources", PARAMETER_FLAG, "Buffers and images, in place of allocations"},
           WEIGHT_PARAMETER);
