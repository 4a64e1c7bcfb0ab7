/* The table of sources of weighted stacks, and the parameters that choose from it. */
#pragma once

#include "analysis/memory/allocations.h"
#include "analysis/stacks/weighted_stacks.h"

/* In the order of the choices of "source". */
typedef enum StackSourceKind {
    STACKS_OF_SAMPLES,
    STACKS_OF_WAITS,
    STACKS_OF_CALLS,
    STACKS_OF_TRACE,
    STACKS_OF_ALLOCATIONS,
    STACKS_OF_FILE_IO,
    STACKS_OF_GPU_MEMORY,
    STACKS_OF_GPU_RESOURCES
} StackSourceKind;

extern const StackSource stack_sources[];

#define SAMPLED_TIME_WEIGHT 1 /* of samples: their number, times the period of sampling */

// clang-format off
#define WEIGHT_PARAMETER \
    {"weight", PARAMETER_TEXT, "What to add up, such as time or bytes"}
#define STACK_SOURCE_PARAMETERS \
    {"source", PARAMETER_CHOICE, "Whose call stacks", NULL, \
     "samples|waits|calls|trace|allocations|file-io|gpu-memory|gpu-resources"}, \
    WEIGHT_PARAMETER, \
    ALLOCATION_KIND_PARAMETERS("all")
// clang-format on

/* The source that the parameter "source" names, or else `usual`. */
const StackSource *stack_source_choose(const Filter *filter, StackSourceKind usual);

/* Fails, with the cure, if the capture has no row of the source. */
bool stack_source_check(const StackSource *source, const Capture *capture, GError **error);

/* Starts a query by threads, of the filter's range and its parameter "weight". Fails for a weight
 * that the source lacks, and for a range of a source with paths. */
bool stack_query_init(StackQuery *query, const Filter *filter, const StackSource *source,
                      GError **error);

/* Narrows the query to the events that EVENT_SCOPE_PARAMETERS name, if they name any. */
bool stack_query_choose_scope(StackQuery *query, GError **error);

/* Does both for an export, from `stack_source_parameters`. The usual source is what the capture was
 * made for: hooked calls, a trace or allocations, and else samples. Fails if the capture lacks it.
 */
bool stack_query_choose(StackQuery *query, const Filter *filter, GError **error);
extern const Parameter stack_source_parameters[];

/* Whether the weights of two ranges add up to the weight of both, as live memory's do not. */
bool stack_query_adds_up(const StackQuery *query);

/* An array of WeightedStack: the samples in `span`, or if that is NULL, in the filter's range. */
GArray *sampled_stacks(const Filter *filter, const Span *span);
