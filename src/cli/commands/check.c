/* tickscope check: judges a capture by budgets, for CI. */
#include "analysis/metrics/budget.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/range_options.h"

extern const Command check_command;

static const char examples[] =
    "A limit with a unit is for events, and one without for counters. A statistic may follow it.\n"
    "Exits with 1 if a budget is broken, and with 2 if one matches nothing.\n\n"
    "Examples:\n"
    "  tickscope check game.tks --budget 'Frame *<16.6ms' --statistic p99\n"
    "  tickscope check game.tks --budget 'Draw calls<2000' --budget 'Physics<2ms mean'\n"
    "  tickscope check game.tks --budgets budgets.txt --from 5s\n";

static bool read_budgets(GArray *budgets, char **texts, char **paths, const char *statistic,
                         GError **error)
{
    for (; texts && *texts; texts++) {
        if (!budgets_add(budgets, *texts, statistic, error))
            return false;
    }
    for (; paths && *paths; paths++) {
        if (!budgets_add_file(budgets, *paths, statistic, error))
            return false;
    }
    return budgets->len > 0 ||
           error_set(
               error,
               "there is no budget to check; give --budget 'Frame *<16.6ms', or a file of them with --budgets");
}

static int run(int argc, char **argv)
{
    g_auto(RangeOptions) range = {0};
    g_auto(GStrv) texts = NULL;
    g_auto(GStrv) paths = NULL;
    g_autofree char *statistic = NULL;
    g_autofree char *format_name = NULL;
    const GOptionEntry entries[] = {{"budget", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &texts,
                                     "A pattern, < or >, and a limit; repeatable", "BUDGET"},
                                    {"budgets", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths,
                                     "A file with a budget on each line", "FILE"},
                                    {"statistic", 0, 0, G_OPTION_ARG_STRING, &statistic,
                                     "max, min, mean, median, p99, ... (the worst value)", "NAME"},
                                    RANGE_ENTRIES(range),
                                    TASK_ENTRIES(range),
                                    FORMAT_ENTRY(format_name),
                                    G_OPTION_ENTRY_NULL};
    if (!command_parse(&check_command, "FILE", examples, entries, &argc, &argv))
        return STATUS_FAILED;
    if (argc != 2) {
        say("check needs one capture; quote each budget, as in --budget 'Frame *<16.6ms'");
        return STATUS_FAILED;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) budgets = budgets_new();
    g_autoptr(GHashTable) options = range_options_map(&range);
    TableFormat format;
    bool understood = table_format_parse(format_name, &format, &error) &&
                      read_budgets(budgets, texts, paths, statistic, &error);
    g_autoptr(Capture) capture = understood ? capture_open(argv[1], &error) : NULL;
    g_autoptr(Filter) filter = capture ? filter_new(capture, NULL, options, NULL, &error) : NULL;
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
    output_table(table, format);
    int status = output_finish(capture, NULL);
    return status ? status : verdict;
}

const Command check_command = {"check", "Judge a capture by budgets on events and counters", run};
