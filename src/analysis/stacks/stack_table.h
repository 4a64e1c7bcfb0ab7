/* The table of every view that merges call stacks, whatever they are weighed by. */
#pragma once

#include "analysis/stacks/stack_counts.h"

// clang-format off
#define STACK_TABLE_PARAMETERS \
    {"flat", PARAMETER_FLAG, "List each function once, and not as a tree", NULL, NULL}, \
    {"inverted", PARAMETER_FLAG, "Hang callers under their callees", NULL, NULL}, \
    {"root", PARAMETER_TEXT, "Only this function's callees; if inverted, its callers", NULL, NULL}, \
    {"root-id", PARAMETER_INTEGER, "The same, by function_id", NULL, NULL}

/* For the views that merge all threads unless they are asked not to. */
#define UNGROUPED_PARAMETER \
    {"group", PARAMETER_CHOICE, "How stacks are grouped", "none", "threads|cores|cores-threads|none"}
// clang-format on

/* `counts` is an array of StackCount, whose weights are shown as `weight_kind`. */
Table *stack_table_new(const Filter *filter, const GArray *counts, ColumnKind weight_kind,
                       GError **error);

/* Makes such an array from things that happen on no particular core. */
typedef struct StackTally {
    GArray *counts;
    GHashTable *places;
    bool by_thread;
} StackTally;

StackTally stack_tally_start(const Filter *filter);
void stack_tally_add(StackTally *tally, int64_t thread_id, int64_t stack_id, int64_t weight);
void stack_tally_clear(StackTally *tally);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StackTally, stack_tally_clear)
