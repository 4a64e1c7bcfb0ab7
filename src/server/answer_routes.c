/* The routes that judge: a comparison of runs, and budgets. */
#include "analysis/compare/compare.h"
#include "analysis/metrics/budget.h"
#include "base/error.h"
#include "base/lines.h"
#include "server/routes.h"

#define RUN_LIMIT 64

static bool add_run(Comparison *comparison, Side side, Pool *pool, const char *run, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(run, "@", 2);
    gint64 file_id;
    if (!g_ascii_string_to_signed(parts[0], 10, 0, pool_file_count(pool) - 1, &file_id, NULL))
        return error_set(error, "\"%s\" is not a run; give the id of an open capture", run);
    g_autoptr(Capture) capture = pool_open(pool, file_id, error);
    return capture && comparison_add_run(comparison, side, capture, parts[1], error);
}

static bool add_runs(Comparison *comparison, Side side, Pool *pool, char **runs, GError **error)
{
    if (runs && g_strv_length(runs) > RUN_LIMIT)
        return error_set(error, "a side has at most %d runs; use \"tickscope compare\"", RUN_LIMIT);
    for (; runs && *runs; runs++) {
        if (!add_run(comparison, side, pool, *runs, error))
            return false;
    }
    return true;
}

static const Parameter side_parameters[] = {
    {"left", PARAMETER_LIST}, {"right", PARAMETER_LIST}, {0}};

static Table *compare(const RouteCall *call, GError **error)
{
    g_auto(GStrv) left = options_list(&call->options, "left");
    g_auto(GStrv) right = options_list(&call->options, "right");
    g_hash_table_remove(call->options.given, "left");
    g_hash_table_remove(call->options.given, "right");
    g_autoptr(Comparison) comparison = comparison_new(call->options.given, call->cancel, error);
    if (!comparison || !add_runs(comparison, SIDE_LEFT, call->pool, left, error) ||
        !add_runs(comparison, SIDE_RIGHT, call->pool, right, error))
        return NULL;
    Aspect aspect;
    return comparison_choose_aspect(comparison, &aspect, error)
               ? comparison_table(comparison, aspect)
               : NULL;
}

static Table *check_budgets(const RouteCall *call, GError **error)
{
    g_autoptr(GArray) budgets = budgets_new();
    g_auto(GStrv) lines = lines_split("the file", call->body, strlen(call->body), error);
    if (!lines || !budgets_add_lines(budgets, lines, NULL, error))
        return NULL;
    g_autoptr(Filter) filter =
        filter_new(call->capture, NULL, call->options.given, call->cancel, error);
    return filter ? budgets_check(budgets, filter) : NULL;
}

const Route compare_route = {"GET", "compare", true, compare, {side_parameters}};
const Route budgets_route = {"POST", "budgets", true, check_budgets};
