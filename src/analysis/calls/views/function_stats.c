/* The Function Summary: the calls and times of each hooked function. */
#include "analysis/calls/cost_table.h"

static const Parameter parameters[] = {{"by", PARAMETER_CHOICE,
                                        "A row for each function, or for each on each of these",
                                        "function", "function|thread|core|thread-and-core"},
                                       FUNCTION_PARAMETERS,
                                       COST_PARAMETERS,
                                       {0}};

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GArray) ids = NULL;
    g_autoptr(CostTable) costs =
        function_choose_all(filter, &ids, error) ? cost_table_new(filter, NULL, 0, error) : NULL;
    if (!costs)
        return NULL;
    CallSplit split = filter_number(filter, "by");
    call_profile_flatten(costs->profile, split);
    for (int i = 0; i < (int)costs->profile->groups->len; i++) {
        const CallGroup *group = call_profile_group(costs->profile, i);
        if (!ids || id_set_has(ids, group->function_id))
            cost_table_add(costs, TABLE_ROOT, group, NULL, 0);
    }
    table_show_if(costs->table, "thread", split & SPLIT_BY_THREAD);
    table_show_if(costs->table, "cpu", split & SPLIT_BY_CORE);
    table_sort(costs->table, "-exclusive", error);
    return cost_table_finish(costs);
}

const View function_stats_view = {.name = "function-stats",
                                  .summary = "Each hooked function's calls, times and counters",
                                  .parameters = parameters,
                                  .text_row_limit = 30,
                                  .run = run};
