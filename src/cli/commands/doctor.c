/* tickscope doctor: says what can be captured here. */
#include "server/home/doctor.h"

#include "analysis/table/writer.h"
#include "base/error.h"
#include "cli/command.h"

extern const Command doctor_command;

static int run(int argc, char **argv)
{
    g_autofree char *format_name = NULL;
    gboolean elevate = false;
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &format_name, "text, csv or json", "FORMAT"},
        {"elevate", 0, 0, G_OPTION_ARG_NONE, &elevate, "Check what sudo would give", NULL},
        G_OPTION_ENTRY_NULL};
    if (!command_parse(&doctor_command, "", "Example:\n  tickscope doctor --elevate\n", entries,
                       &argc, &argv))
        return STATUS_FAILED;

    g_autoptr(GError) error = NULL;
    g_autoptr(Table) table = NULL;
    TableFormat format;
    if (argc > 1)
        error_set(&error, "doctor takes no argument, but got \"%s\"; leave it out", argv[1]);
    if (error || !table_format_parse(format_name, &format, &error) ||
        !(table = doctor_examine(elevate, -1, &error))) {
        say("%s", error->message);
        return STATUS_FAILED;
    }
    table_write(table, format, stdout);
    return fflush(stdout) == 0 ? 0 : STATUS_FAILED;
}

const Command doctor_command = {"doctor",
                                "Say what can be captured here, and how to unlock the rest", run};
