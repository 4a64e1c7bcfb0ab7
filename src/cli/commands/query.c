/* tickscope query: SQL over a capture. */
#include <string.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/output.h"
#include "sql/database.h"

extern const Command query_command;

static const char examples[] =
    "Times are nanoseconds on CLOCK_MONOTONIC; capture_start() is the first of them.\n\n"
    "Examples:\n"
    "  tickscope query game.tks 'SELECT name, duration FROM events ORDER BY 2 DESC LIMIT 5'\n"
    "  tickscope query game.tks 'SELECT function, count(*) FROM samples\n"
    "      JOIN stack_frames USING (stack_id) WHERE depth = 0 GROUP BY 1 ORDER BY 2 DESC'\n";

static int print_answer(const char *path, const char *sql, TableFormat format)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Capture) capture = capture_open(path, &error);
    g_autoptr(Database) database = capture ? database_open(capture, NULL, &error) : NULL;
    if (database)
        database_write(database, sql, format, stdout, &error);
    return output_finish(capture, error);
}

/* SQL from a file often opens with a comment, which would be taken for an option. */
static void shield_comments(char **arguments)
{
    for (char **argument = arguments; *argument; argument++) {
        if (g_str_has_prefix(*argument, "--") && strchr(*argument, '\n'))
            *argument = strchr(*argument, '\n');
    }
}

static int run(int argc, char **argv)
{
    shield_comments(argv);
    g_autofree char *format_name = NULL;
    gboolean wants_schema = FALSE;
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &format_name, "text (default), csv or json",
         "FORMAT"},
        {"schema", 0, 0, G_OPTION_ARG_NONE, &wants_schema, "List the tables and columns", NULL},
        {0}};
    if (!command_parse(&query_command, "FILE SQL", examples, entries, &argc, &argv))
        return STATUS_FAILED;

    g_autoptr(GError) error = NULL;
    TableFormat format;
    if (!table_format_parse(format_name, &format, &error))
        return output_finish(NULL, error);
    if (wants_schema) {
        g_autoptr(Table) schema = database_schema();
        table_write(schema, format, stdout);
        return output_finish(NULL, NULL);
    }
    /* GLib leaves "--" in place when a dash follows. */
    if (argc == 4 && g_str_equal(argv[1], "--"))
        return print_answer(argv[2], argv[3], format);
    if (argc == 4 && g_str_equal(argv[2], "--"))
        return print_answer(argv[1], argv[3], format);
    if (argc == 3)
        return print_answer(argv[1], argv[2], format);
    say("query needs a capture and one quoted statement, such as: "
        "tickscope query game.tks 'SELECT * FROM threads'");
    return STATUS_FAILED;
}

const Command query_command = {"query", "Run SQL over a capture", run};
