/* tickscope check: judges a capture by budgets, for CI. */
#include "analysis/metrics/budget.h"
#include "cli/command.h"

static const char examples[] =
    "A limit with a unit is for events, and one without for counters. A statistic may follow it.\n"
    "Exits with 1 if a budget is broken, and with 2 if one matches nothing.\n\n"
    "Examples:\n"
    "  tickscope check game.tks --budget 'Frame *<16.6ms' --statistic p99\n"
    "  tickscope check game.tks --budget 'Draw calls<2000' --budget 'Physics<2ms mean'\n"
    "  tickscope check game.tks --budgets budgets.txt --from 5s\n";

static const Parameter parameters[] = {
    {"budget", PARAMETER_LINES, "A pattern, < or >, and a limit", .value_name = "BUDGET"},
    {"budgets", PARAMETER_LINES, "A file with a budget on each line", .value_name = "FILE"},
    {"statistic", PARAMETER_TEXT, "max, min, mean, median, p99, ... (the worst value)"},
    {0}};

static bool read_budgets(GArray *budgets, const Options *options, GError **error)
{
    const char *statistic = options_text(options, "statistic");
    g_auto(GStrv) texts = options_list(options, "budget");
    g_auto(GStrv) paths = options_list(options, "budgets");
    for (char **text = texts; text && *text; text++) {
        if (!budgets_add(budgets, *text, statistic, error))
            return false;
    }
    for (char **path = paths; path && *path; path++) {
        if (!budgets_add_file(budgets, *path, statistic, error))
            return false;
    }
    return budgets->len > 0 ||
           error_set(
               error,
               "there is no budget to check; give --budget 'Frame *<16.6ms', or a file of them with --budgets");
}

static int run(const Invocation *call)
{
    if (call->operand_count != 1)
        return COMMAND_FAIL(
            "check needs one capture; quote each budget, as in --budget 'Frame *<16.6ms'");

    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) budgets = budgets_new();
    bool understood = read_budgets(budgets, &call->options, &error);
    g_autoptr(Capture) capture = understood ? capture_open(call->operands[0], &error) : NULL;
    g_autoptr(Filter) filter =
        capture ? filter_new(capture, parameters, call->options.given, NULL, &error) : NULL;
    if (!filter)
        return output_finish(capture, error);
    g_autoptr(Table) table = budgets_check(budgets, filter);
    int verdict = 0;
    for (int row = 0; row < table->row_count; row++) {
        Cell ok = table_cell(table, row, "ok");
        verdict = MAX(verdict, ok.type == CELL_NULL ? STATUS_FAILED
                               : ok.integer         ? 0
                                                    : STATUS_VERDICT);
    }
    /* The notes are failures and warnings. */
    for (; table->notes->len > 0; g_ptr_array_remove_index(table->notes, 0))
        say("%s", (char *)table->notes->pdata[0]);
    output_table(table, call->format);
    int status = output_finish(capture, NULL);
    return status ? status : verdict;
}

const Command check_command = {.name = "check",
                               .summary = "Judge a capture by budgets on events and counters",
                               .usage = "FILE",
                               .examples = examples,
                               .parameters = {parameters, range_parameters, format_parameters},
                               .run = run};
