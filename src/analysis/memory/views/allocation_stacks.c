/* Allocations by call stack. */
#include "analysis/stacks/stack_table.h"

STACK_VIEW(allocation_stacks_view, "allocation-stacks", "Allocations, leaks or churn by call stack",
           STACKS_OF_ALLOCATIONS,
           {"weight", PARAMETER_CHOICE, "What to add up", "bytes",
            "bytes|allocations|live-bytes|live-allocations"},
           ALLOCATION_KIND_PARAMETERS("all"));
