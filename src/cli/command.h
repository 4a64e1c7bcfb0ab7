/* A subcommand. Each file commands/NAME.c defines `const Command NAME_command`. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The exit status of any failure, for every command but `record`. */
#define STATUS_FAILED 2

/* The exit status for a regression or a broken budget. */
#define STATUS_VERDICT 1

typedef struct Command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name */
} Command;

/* Parses and removes the options; handles --help. `usage` follows the command's name in the help,
 * and `examples` ends it. Says what is wrong and returns false on a bad option. */
bool command_parse(const Command *command, const char *usage, const char *examples,
                   const GOptionEntry *entries, int *argc, char ***argv);

/* The same, but all that follows the first operand is left to the program that it names. */
bool command_parse_until_program(const Command *command, const char *usage, const char *examples,
                                 const GOptionEntry *entries, int *argc, char ***argv);
