/* The table of every view that merges call stacks, whatever they are weighed by. */
#pragma once

#include "analysis/query/view.h"
#include "analysis/stacks/call_tree.h"
#include "analysis/stacks/sources.h"

// clang-format off
#define STACK_TABLE_PARAMETERS \
    {"flat", PARAMETER_FLAG, "List each function once, and not as a tree"}, \
    {"inverted", PARAMETER_FLAG, "Hang callers under their callees"}, \
    {"root", PARAMETER_TEXT, "Only this function's callees; if inverted, its callers"}, \
    {"root-id", PARAMETER_INTEGER, "The same, by function_id"}, \
    EVENT_SCOPE_PARAMETERS

/* For the views that merge all threads unless they are asked not to. */
#define UNGROUPED_PARAMETER \
    {"group", PARAMETER_CHOICE, "How stacks are grouped", "none", "threads|cores|cores-threads|none"}
// clang-format on

/* Takes STACK_TABLE_PARAMETERS, "weight" and the parameters of the source. */
Table *stack_table_new(const Filter *filter, const StackSource *source, GError **error);

/* Defines the view of one source. The last arguments are its own parameters. */
#define STACK_VIEW(view, view_name, view_summary, source_kind, ...)                                \
    static Table *run(const Filter *filter, GError **error)                                        \
    {                                                                                              \
        return stack_table_new(filter, &stack_sources[source_kind], error);                        \
    }                                                                                              \
    const View view = {.name = view_name,                                                          \
                       .summary = view_summary,                                                    \
                       .parameters =                                                               \
                           PARAMETERS(__VA_ARGS__, STACK_TABLE_PARAMETERS, UNGROUPED_PARAMETER),   \
                       .text_row_limit = 100,                                                      \
                       .run = run}

/* Notes the likely cause if other processes are shown, and many of the samples have no stack. */
void stack_table_explain_stackless(const Filter *filter, const CallTree *samples, Table *table);
