/* tickscope functions: the names that --function, --track, --bracket and --exclude take. */
#include "analysis/calls/function_list.h"
#include "analysis/table/writer.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/output.h"

extern const Command functions_command;

static const char examples[] =
    "Examples:\n"
    "  tickscope functions ./game --regex 'update|render' --hide-templates\n"
    "  tickscope functions --pid 4121 --module 'libphysics*'\n";

static int run(int argc, char **argv)
{
    g_autofree char *format_name = NULL;
    g_autofree char *regex = NULL;
    g_auto(GStrv) modules = NULL;
    g_auto(GStrv) symbol_paths = NULL;
    gboolean hides_templates = FALSE;
    gboolean hides_lambdas = FALSE;
    int pid = 0;
    const GOptionEntry entries[] = {
        {"pid", 0, 0, G_OPTION_ARG_INT, &pid, "List those of a running process", "PID"},
        {"regex", 0, 0, G_OPTION_ARG_STRING, &regex, "Only those that match, in any case", "REGEX"},
        {"hide-templates", 0, 0, G_OPTION_ARG_NONE, &hides_templates, "Leave out templates", NULL},
        {"hide-lambdas", 0, 0, G_OPTION_ARG_NONE, &hides_lambdas, "Leave out lambdas", NULL},
        {"module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &modules,
         "Which modules (default: the executable and its non-system libraries)", "GLOB"},
        {"symbol-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &symbol_paths,
         "Look here for debug files", "DIR"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &format_name, "text (default), csv or json",
         "FORMAT"},
        {0}};
    if (!command_parse(&functions_command, "PROGRAM | --pid PID", examples, entries, &argc, &argv))
        return STATUS_FAILED;
    if (argc != (pid ? 1 : 2)) {
        say("functions needs one program or --pid, such as: tickscope functions ./game");
        return STATUS_FAILED;
    }

    g_autoptr(GError) error = NULL;
    TableFormat format;
    if (!table_format_parse(format_name, &format, &error))
        return output_finish(NULL, error);
    g_autoptr(Program) program = pid ? program_of_process(pid, symbol_paths, &error)
                                     : program_open(argv[1], symbol_paths, &error);
    g_autoptr(Table) all = program ? function_list(program, modules) : NULL;
    FunctionQuery query = {regex, hides_templates, hides_lambdas};
    g_autoptr(Table) table = all ? function_list_narrow(all, &query, &error) : NULL;
    if (table)
        table_write(table, format, stdout);
    return output_finish(NULL, error);
}

const Command functions_command = {"functions", "List the functions that can be hooked", run};
