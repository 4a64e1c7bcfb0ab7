#include "cli/command.h"

#include "base/error.h"

static bool parse(const Command *command, const char *usage, const char *examples,
                  const GOptionEntry *entries, bool stops_at_operand, int *argc, char ***argv)
{
    g_autofree char *program = g_strconcat("tickscope ", command->name, NULL);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(usage);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, stops_at_operand);
    g_option_context_add_main_entries(context, entries, NULL);

    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(context, argc, argv, &error))
        return true;
    say("%s; see \"%s --help\"", error->message, program);
    return false;
}

bool command_parse(const Command *command, const char *usage, const char *examples,
                   const GOptionEntry *entries, int *argc, char ***argv)
{
    return parse(command, usage, examples, entries, false, argc, argv);
}

bool command_parse_until_program(const Command *command, const char *usage, const char *examples,
                                 const GOptionEntry *entries, int *argc, char ***argv)
{
    return parse(command, usage, examples, entries, true, argc, argv);
}
