/* A subcommand. Each file commands/NAME.c defines `const Command NAME_command`. */
#pragma once

#include "analysis/table/writer.h"
#include "base/error.h"
#include "base/parameter.h"
#include "store/read/capture.h"

/* The exit status of any failure, for every command but `record`. */
#define STATUS_FAILED 2

/* The exit status for a regression or a broken budget. */
#define STATUS_VERDICT 1

/* What a command line asks. */
typedef struct Invocation {
    Options options;    /* checked; without --format */
    TableFormat format; /* from --format */
    char **operands;    /* ends with NULL */
    int operand_count;
    char **words; /* as typed, after the command's name */
} Invocation;

typedef struct Command {
    const char *name;
    const char *summary;
    const char *usage;    /* follows the name in the help */
    const char *examples; /* end the help */
    const Parameter *parameters[OPTIONS_TABLE_LIMIT];
    int (*run)(const Invocation *call);

    const char *divider; /* a word that looks like an option, and is kept as an operand */
    bool runs_program;   /* all from the first operand on belongs to the program that it names */
    /* Finds an option that the command hands on to be checked elsewhere. */
    const Parameter *(*find_passed_option)(const char *name);
    int (*print_help)(const Invocation *call); /* in place of command_print_help */
} Command;

/* The table for a command that prints tables. */
extern const Parameter format_parameters[];

/* Reads the words that follow the command's name, and runs the command or prints its help. */
int command_run(const Command *command, char **words);

int command_print_help(const Command *command);

/* Prints a failure, and returns STATUS_FAILED. */
#define COMMAND_FAIL(...) (say(__VA_ARGS__), STATUS_FAILED)

/* Says `error` if it is set, warns if `capture` (which may be NULL) is damaged, and checks that
 * stdout was written. Returns the command's exit status. */
int output_finish(const Capture *capture, const GError *error);

/* Writes a table to stdout, and to stderr the notes that its format has no place for. */
void output_table(const Table *table, TableFormat format);

/* For a table that has been written: says its notes on stderr, unless the format has them. */
void output_notes(const Table *table, TableFormat format);
