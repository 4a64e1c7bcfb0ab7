/* Reads budgets. */
#include "analysis/metrics/budget.h"

#include <math.h>

#include "base/duration.h"
#include "base/error.h"
#include "base/lines.h"

static void budget_clear(void *data)
{
    Budget *budget = data;
    g_free(budget->text);
    g_free(budget->pattern);
    g_free(budget->process);
    g_free(budget->unquoted_pattern);
    g_free(budget->unquoted_process);
}

GArray *budgets_new(void)
{
    GArray *budgets = g_array_new(FALSE, FALSE, sizeof(Budget));
    g_array_set_clear_func(budgets, budget_clear);
    return budgets;
}

/* Takes a statistic off the end of `limit`, if one is there. */
static bool split_statistic(char *limit, Statistic *statistic)
{
    char *word = limit + strlen(limit);
    while (word > limit && !g_ascii_isspace(word[-1]))
        word--;
    bool found = word > limit && statistic_parse(word, statistic, NULL);
    if (found)
        *word = '\0';
    g_strchomp(limit);
    return found;
}

/* Takes `word` and all after it off the end of `limit`. Returns what followed the word, or NULL. */
static const char *split_clause(char *limit, const char *word)
{
    char *clause = strstr(limit, word);
    if (!clause)
        return NULL;
    *clause = '\0';
    g_strchomp(limit);
    return g_strstrip(clause + strlen(word));
}

static bool parse_measure(const char *name, Budget *budget, GError **error)
{
    static const char *const names[] = {"duration", "execution", "stall",
                                        "self",     "gpu-event", "gpu-work"};
    for (budget->measure = 0; budget->measure < G_N_ELEMENTS(names); budget->measure++) {
        if (g_ascii_strcasecmp(name, names[budget->measure]) == 0)
            return budget->is_time ||
                   error_set(error, "a limit on %s is a time; give it a unit, such as ms", name);
    }
    return error_set(
        error,
        "\"%s\" is not a measure; write duration, execution, stall, self, gpu-event or gpu-work",
        name);
}

static bool parse_limit(const char *text, Budget *budget, GError **error)
{
    char *end;
    budget->limit = g_ascii_strtod(text, &end);
    budget->is_time = *end != '\0';
    int64_t limit_ns;
    if (budget->is_time && duration_parse(text, &limit_ns, NULL)) {
        budget->limit = limit_ns;
        return true;
    }
    return (!budget->is_time && end > text && isfinite(budget->limit)) ||
           error_set(
               error,
               "\"%s\" is not a limit; write a time such as 16.6ms for events, or a number such as 2000 for counters%s",
               text, strchr(text, ',') ? ", with a point for decimals and no commas" : "");
}

/* What a text in double quotes stands for, with C's escapes; NULL for any other text. */
static char *unquote(const char *text)
{
    size_t length = strlen(text);
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return NULL;
    g_autofree char *inner = g_strndup(text + 1, length - 2);
    size_t end = length - 2;
    while (end > 0 && inner[end - 1] == '\\')
        end--;
    bool escapes_last_quote = (length - 2 - end) % 2;
    return escapes_last_quote ? NULL : g_strcompress(inner);
}

bool budgets_add(GArray *budgets, const char *text, const char *statistic, GError **error)
{
    const char *sign = text + strlen(text);
    while (sign > text && *sign != '<' && *sign != '>')
        sign--;
    g_autofree char *pattern = g_strstrip(g_strndup(text, sign - text));
    if (!*pattern)
        return error_set(error, "\"%s\" is not a budget; write one such as 'Frame *<16.6ms'", text);

    Budget budget = {.is_floor = *sign == '>', .allows_equal = sign[1] == '='};
    g_autofree char *limit = g_strstrip(g_strdup(sign + 1 + budget.allows_equal));
    const char *usual = statistic ? statistic : budget.is_floor ? "min" : "max";
    if (!split_statistic(limit, &budget.statistic) &&
        !statistic_parse(usual, &budget.statistic, error))
        return false;
    g_autofree char *number = g_strdelimit(g_strdup(limit), "\t", ' ');
    const char *process = split_clause(number, " in ");
    const char *measure = split_clause(number, " of ");
    if (!parse_limit(number, &budget, error) ||
        (measure && !parse_measure(measure, &budget, error)))
        return false;
    budget.process = g_strdup(process);
    budget.unquoted_process = process ? unquote(process) : NULL;
    budget.unquoted_pattern = unquote(pattern);
    budget.text =
        g_strdup_printf("%s %c%s %s", pattern, *sign, budget.allows_equal ? "=" : "", limit);
    budget.pattern = g_steal_pointer(&pattern);
    g_array_append_val(budgets, budget);
    return true;
}

bool budgets_add_lines(GArray *budgets, char **lines, const char *statistic, GError **error)
{
    for (int i = 0; lines[i]; i++) {
        if (*lines[i] && !budgets_add(budgets, lines[i], statistic, error)) {
            g_prefix_error(error, "line %d: ", i + 1);
            return false;
        }
    }
    return true;
}

bool budgets_add_file(GArray *budgets, const char *path, const char *statistic, GError **error)
{
    g_auto(GStrv) lines = lines_read(path, error);
    bool added = lines && budgets_add_lines(budgets, lines, statistic, error);
    if (lines)
        g_prefix_error(error, "%s, ", path);
    return added;
}
