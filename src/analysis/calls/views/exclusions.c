/* Suggests functions for the Instrumentation Exclusion List: those so small and so frequent that
 * their hooks slow the title more than they tell. */
#include "analysis/calls/cost_table.h"

#define LEAST_CALLS 10000
/* A call is small if it takes no longer than this many hooks. */
#define SMALL_IN_HOOKS 4
#define LEAST_PERCENT_OF_CALLS 1

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"calls", "Calls", COLUMN_COUNT, COLUMN_SHOWN},
    {"calls_percent", "Of all calls", COLUMN_PERCENT, COLUMN_SHOWN},
    {"mean", "Each call", COLUMN_DURATION, COLUMN_SHOWN},
    {"hook_cost", "Cost of its hook", COLUMN_DURATION, COLUMN_SHOWN},
    FUNCTION_COLUMNS(COLUMN_EXTRA),
};

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(CallProfile) profile = call_profile_new(filter->capture, filter->thread_ids);
    call_profile_flatten(profile, SPLIT_NOT);
    double all_calls = 0;
    for (int i = 0; i < (int)profile->groups->len; i++)
        all_calls += (double)call_profile_group(profile, i)->calls;

    Table *table = TABLE_NEW(columns);
    for (int i = 0; i < (int)profile->groups->len; i++) {
        const CallGroup *group = call_profile_group(profile, i);
        double cost_ns = hook_cost_ns(filter->capture) * (double)group->calls;
        if (group->calls < LEAST_CALLS ||
            (double)group->calls * 100 < all_calls * LEAST_PERCENT_OF_CALLS ||
            (double)group->inclusive_ns >= cost_ns * SMALL_IN_HOOKS)
            continue;
        int row = TABLE_ADD(table, cell_text(label_function(filter, group->function_id)),
                            cell_integer(group->calls), cell_percent(group->calls, all_calls),
                            cell_integer(group->inclusive_ns / group->calls),
                            cell_integer((int64_t)MIN(cost_ns, (double)TIME_LIMIT_NS)));
        function_fill_row(filter, table, row, group->function_id);
    }
    table_sort(table, "-calls", error);
    if (!profile->groups->len)
        return calls_explain_absence(filter, table);
    table_note(table, table->row_count ? "With --exclude, the title runs closer to its real speed."
                                       : "No function is both small and very frequent.");
    return table;
}

const View exclusions_view = {.name = "exclusions",
                              .summary =
                                  "Small, very frequent functions that are better not hooked",
                              .text_row_limit = 50,
                              .run = run};
