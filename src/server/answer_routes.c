#include "server/answer_routes.h"

#include "analysis/compare/compare.h"
#include "analysis/metrics/budget.h"
#include "base/error.h"
#include "base/lines.h"

#define RUN_LIMIT 64

static bool add_run(Comparison *comparison, Side side, Pool *pool, const char *run, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(run, "@", 2);
    gint64 file_id;
    if (!*run ||
        !g_ascii_string_to_signed(parts[0], 10, 0, pool_file_count(pool) - 1, &file_id, NULL))
        return error_set(error, "\"%s\" is not a run; give the id of an open capture", run);
    g_autoptr(Capture) capture = pool_open(pool, file_id, error);
    return capture && comparison_add_run(comparison, side, capture, parts[1], error);
}

Table *compare_answer(Pool *pool, GHashTable *options, const atomic_bool *cancel, GError **error)
{
    static const char *const names[] = {"left", "right"};
    g_auto(GStrv) left = NULL, right = NULL;
    GStrv *sides[] = {&left, &right};
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++) {
        const char *list = g_hash_table_lookup(options, names[side]);
        *sides[side] = g_strsplit(list ? list : "", ",", RUN_LIMIT);
        g_hash_table_remove(options, names[side]);
    }
    g_autoptr(Comparison) comparison = comparison_new(options, cancel, error);
    for (Side side = SIDE_LEFT; comparison && side <= SIDE_RIGHT; side++) {
        for (char **run = *sides[side]; *run; run++) {
            if (!add_run(comparison, side, pool, *run, error))
                return NULL;
        }
    }
    Aspect aspect;
    return comparison && comparison_choose_aspect(comparison, &aspect, error)
               ? comparison_table(comparison, aspect)
               : NULL;
}

Table *budgets_answer(Capture *capture, GHashTable *options, const char *text,
                      const atomic_bool *cancel, GError **error)
{
    g_autoptr(GArray) budgets = budgets_new();
    g_auto(GStrv) lines = lines_split("the file", text, strlen(text), error);
    if (!lines || !budgets_add_lines(budgets, lines, NULL, error))
        return NULL;
    g_autoptr(Filter) filter = filter_new(capture, NULL, options, cancel, error);
    return filter ? budgets_check(budgets, filter) : NULL;
}
