/* Limits on events and counters, as people type them: "Frame * < 16.6ms p99", "Draw calls<2000",
 * "Physics < 2ms of execution in server". */
#pragma once

#include "analysis/query/filter.h"
#include "analysis/query/statistic.h"

/* What a limit on time is for. */
typedef enum BudgetMeasure {
    BUDGET_DURATION,
    BUDGET_EXECUTION,
    BUDGET_STALL,
    BUDGET_SELF,
    BUDGET_GPU_EVENT,
    BUDGET_GPU_WORK
} BudgetMeasure;

typedef struct Budget {
    char *text; /* as typed */
    char *pattern;
    char *process; /* a name or a glob; NULL for the visible processes */
    /* NULL unless the above stand in quotes. A name may have quotes of its own, so these are tried
     * only where the above match nothing. */
    char *unquoted_pattern;
    char *unquoted_process;
    BudgetMeasure measure;
    bool is_floor; /* ">" */
    bool allows_equal;
    bool is_time; /* and so of events; else of counters */
    double limit;
    Statistic statistic;
} Budget;

static inline bool budget_is_kept(const Budget *budget, double value)
{
    return value == budget->limit ? budget->allows_equal
                                  : (value > budget->limit) == budget->is_floor;
}

static inline bool budget_is_narrowed(const Budget *budget)
{
    return budget->process || budget->measure != BUDGET_DURATION;
}

/* An empty array of Budget. */
GArray *budgets_new(void);

/* `statistic` is the default for the budget; with neither, the worst value is judged. */
bool budgets_add(GArray *budgets, const char *text, const char *statistic, GError **error);

/* Reads a budget from each line; blank lines and lines that start with # are passed over. */
bool budgets_add_file(GArray *budgets, const char *path, const char *statistic, GError **error);

/* As budgets_add_file, from the result of lines_split. */
bool budgets_add_lines(GArray *budgets, char **lines, const char *statistic, GError **error);

/* A row for each budget, with a column "ok". That column is null for a budget that matches nothing,
 * and a note says so. */
Table *budgets_check(const GArray *budgets, const Filter *filter);
