/* Picks the subcommand. */
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/command.h"

#define ENTRY(name) extern const Command name##_command;
#include "commands.inc"
#undef ENTRY

static const Command *const commands[] = {
#define ENTRY(name) &name##_command,
#include "commands.inc" // NOLINT(readability-duplicate-include): the same list, expanded anew
#undef ENTRY
    NULL};

static void print_help(FILE *out)
{
    fputs("Usage: tickscope COMMAND [OPTION...]\n\n", out);
    for (const Command *const *command = commands; *command; command++)
        fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with \"tickscope record -- ./game\". Each command takes --help.\n", out);
}

/* Else a file would take a closed stream's number, and get what is printed. A stand-in can be
 * neither read nor written, and a launched program does not inherit it. */
static void reserve_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
    }
}

int main(int argc, char **argv)
{
    reserve_closed_streams();
    /* Text is UTF-8 and numbers have a point, whatever the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");

    if (argc < 2) {
        print_help(stderr);
        return STATUS_FAILED;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_help(stdout);
        return 0;
    }
    if (g_str_equal(argv[1], "--version")) {
        puts("tickscope " TICKSCOPE_VERSION);
        return 0;
    }
    for (const Command *const *command = commands; *command; command++) {
        if (g_str_equal(argv[1], (*command)->name))
            return command_run(*command, argv + 2);
    }
    say("\"%s\" is not a command; \"tickscope --help\" lists them", argv[1]);
    return STATUS_FAILED;
}
