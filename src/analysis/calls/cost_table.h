/* The columns that every table of hooked functions has: calls, times, counters and their ratios. */
#pragma once

#include "analysis/calls/composite.h"
#include "analysis/calls/function_choice.h"
#include "analysis/query/view.h"

#define COST_PARAMETERS                                                                            \
    {                                                                                              \
        "composite", PARAMETER_LIST, "Add these composite counters as columns, or all"             \
    }

typedef struct Ratio {
    const Composite *composite;
    int above;
    int below;
} Ratio;

typedef struct CostTable {
    const Filter *filter;
    CallProfile *profile; /* of the filter's threads, for the view to fill */
    Table *table;
    int64_t whole_ns; /* what percentages are of; at first the profile's total */
    int ratio_count;
    Ratio ratios[COMPOSITE_COUNT];
} CostTable;

/* The view's own columns follow the function's name. */
CostTable *cost_table_new(const Filter *filter, const Column *own, int own_count, GError **error);
void cost_table_free(CostTable *costs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CostTable, cost_table_free)

/* Adds a row under `parent`, with the view's own cells, and returns its number. */
int cost_table_add(CostTable *costs, int parent, const CallGroup *group, const Cell *own,
                   int own_count);

/* Gives up the table, with notes on how to read it or why it is empty. */
Table *cost_table_finish(CostTable *costs);

/* If `table` is empty, says why. */
Table *calls_explain_absence(const Filter *filter, Table *table);
