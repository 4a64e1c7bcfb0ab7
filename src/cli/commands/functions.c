/* tickscope functions: the names that --function, --track, --bracket and --exclude take. */
#include "analysis/calls/function_list.h"
#include "cli/command.h"

static const char examples[] =
    "Examples:\n"
    "  tickscope functions ./game --regex 'update|render' --hide-templates\n"
    "  tickscope functions --pid 4121 --module 'libphysics*'\n";

static const Parameter parameters[] = {
    {"symbol-path", PARAMETER_LINES, "Look here for debug files", .value_name = "DIR"}, {0}};

static int run(const Invocation *call)
{
    pid_t pid = options_number(&call->options, "pid");
    if (call->operand_count != (pid ? 0 : 1))
        return COMMAND_FAIL(
            "functions needs one program or --pid, such as: tickscope functions ./game");

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) modules = options_list(&call->options, "module");
    g_auto(GStrv) symbol_paths = options_list(&call->options, "symbol-path");
    g_autoptr(Program) program = pid ? program_of_process(pid, symbol_paths, &error)
                                     : program_open(call->operands[0], symbol_paths, &error);
    g_autoptr(Table) all = program ? function_list(program, modules) : NULL;
    g_autoptr(Table) table = all ? function_list_narrow(all, &call->options, &error) : NULL;
    if (table)
        table_write(table, call->format, stdout);
    return output_finish(NULL, error);
}

const Command functions_command = {
    .name = "functions",
    .summary = "List the functions that can be hooked",
    .usage = "PROGRAM | --pid PID",
    .examples = examples,
    .parameters = {function_list_parameters, parameters, format_parameters},
    .run = run};
