/* tickscope compare: what changed between two sides, and whether it is more than noise. */
#include "analysis/compare/compare.h"
#include "analysis/table/format.h"
#include "cli/command.h"

#define DIVIDER "--vs"
#define TEXT_FUNCTION_LIMIT 15

static const char examples[] =
    "A side is a capture, a range of one (FILE@FROM..TO), or a folder of captures. --vs parts\n"
    "several runs of each side. Exits with 1 if --fail-over finds a regression.\n\n"
    "Examples:\n"
    "  tickscope compare before.tks after.tks\n"
    "  tickscope compare before-*.tks --vs after-*.tks --fail-over 5%\n"
    "  tickscope compare game.tks@0s..10s game.tks@50s..60s --show functions\n"
    "  tickscope compare game.tks --budget 'Frame *<16.6ms'\n";

static bool add_capture(Comparison *comparison, Side side, const char *word, GError **error)
{
    const char *at = g_file_test(word, G_FILE_TEST_EXISTS) ? NULL : strrchr(word, '@');
    g_autofree char *path = at ? g_strndup(word, at - word) : g_strdup(word);
    g_autoptr(Capture) capture = capture_open(path, error);
    if (!capture)
        return false;
    bool added = comparison_add_run(comparison, side, capture, at ? at + 1 : NULL, error);
    g_prefix_error(error, "%s: ", path);
    if (added && capture_damage(capture))
        say("warning: %s: %s", path, capture_damage(capture));
    return added;
}

static bool add_runs(Comparison *comparison, Side side, const char *word, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(word, 0, NULL);
    if (!folder)
        return add_capture(comparison, side, word, error);
    int count = 0;
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(word, name, NULL);
        if (g_str_has_suffix(name, ".tks") && ++count &&
            !add_capture(comparison, side, path, error))
            return false;
    }
    return count > 0 || error_set(error, "the folder %s has no .tks file; check the path", word);
}

static bool add_sides(Comparison *comparison, char **words, int count, bool has_budget,
                      GError **error)
{
    int divider = 0;
    while (divider < count && !g_str_equal(words[divider], DIVIDER))
        divider++;
    bool has_divider = divider < count;
    if (has_budget    ? has_divider || count == 0
        : has_divider ? divider == 0 || divider == count - 1
                      : count != 2)
        return error_set(
            error,
            "compare needs two captures, or several with --vs between the sides, or one side with --budget; see \"tickscope compare --help\"");
    for (int i = 0; i < count; i++) {
        bool is_left = i < (has_divider ? divider : 1);
        if (!g_str_equal(words[i], DIVIDER) &&
            (((has_budget || is_left) && !add_runs(comparison, SIDE_LEFT, words[i], error)) ||
             ((has_budget || !is_left) && !add_runs(comparison, SIDE_RIGHT, words[i], error))))
            return false;
    }
    return true;
}

static void print_other_aspects(const Comparison *comparison, Aspect shown)
{
    for (Aspect aspect = ASPECT_EVENTS; aspect <= ASPECT_FUNCTIONS; aspect++) {
        if (aspect == shown || !comparison_shares(comparison, aspect))
            continue;
        g_autoptr(Table) table = comparison_table(comparison, aspect);
        if (aspect == ASPECT_FUNCTIONS)
            table_page(table, 0, TEXT_FUNCTION_LIMIT);
        putchar('\n');
        output_table(table, TABLE_AS_TEXT);
    }
}

static bool say_regressions(const Table *table)
{
    bool found = false;
    fflush(stdout);
    for (int row = 0; row < table->row_count; row++) {
        if (g_strcmp0(table_cell(table, row, "verdict").text, "regression") != 0)
            continue;
        g_autofree char *change =
            table_cell(table, row, "change").type == CELL_NULL
                ? g_strdup("new")
                : g_strdup_printf("%+.1f%%, noise ±%.1f%%", table_cell(table, row, "change").real,
                                  table_cell(table, row, "noise").real);
        ColumnKind kind = table->columns[table_find_column(table, "left")].kind;
        g_autofree char *left = cell_format(table_cell(table, row, "left"), kind);
        g_autofree char *right = cell_format(table_cell(table, row, "right"), kind);
        say("regression: %s, in %s, went from %s to %s (%s)", table_cell(table, row, "name").text,
            table_cell(table, row, "process").text, left, right, change);
        found = true;
    }
    return found;
}

static int run(const Invocation *call)
{
    g_autoptr(GError) error = NULL;
    Aspect aspect;
    g_autoptr(Comparison) comparison = comparison_new(call->options.given, NULL, &error);
    if (!comparison ||
        !add_sides(comparison, call->operands, call->operand_count,
                   options_has(&call->options, "budget"), &error) ||
        !comparison_choose_aspect(comparison, &aspect, &error))
        return output_finish(NULL, error);
    g_autoptr(Table) table = comparison_table(comparison, aspect);
    output_table(table, call->format);
    if (call->format == TABLE_AS_TEXT)
        print_other_aspects(comparison, aspect);
    bool regressed = say_regressions(table);
    int status = output_finish(NULL, NULL);
    return status ? status : regressed ? STATUS_VERDICT : 0;
}

const Command compare_command = {
    .name = "compare",
    .summary = "Say what changed between captures, and whether it is noise",
    .usage = "LEFT RIGHT",
    .examples = examples,
    .parameters = {compare_parameters, range_parameters, format_parameters},
    .divider = DIVIDER,
    .run = run};
