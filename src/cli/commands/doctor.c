/* tickscope doctor: says what can be captured here. */
#include "server/home/doctor.h"

#include "cli/command.h"

static const Parameter parameters[] = {{"elevate", PARAMETER_FLAG, "Check what sudo would give"},
                                       {0}};

static int run(const Invocation *call)
{
    if (call->operand_count > 0)
        return COMMAND_FAIL("doctor takes no argument, but got \"%s\"; leave it out",
                            call->operands[0]);
    g_autoptr(GError) error = NULL;
    g_autoptr(Table) table = doctor_examine(options_number(&call->options, "elevate"), -1, &error);
    if (table)
        table_write(table, call->format, stdout);
    return output_finish(NULL, error);
}

const Command doctor_command = {.name = "doctor",
                                .summary =
                                    "Say what can be captured here, and how to unlock the rest",
                                .usage = "",
                                .examples = "Example:\n  tickscope doctor --elevate\n",
                                .parameters = {parameters, format_parameters},
                                .run = run};
