/* tickscope query: SQL over a capture. */
#include "cli/command.h"
#include "sql/database.h"

static const char examples[] =
    "Times are nanoseconds on CLOCK_MONOTONIC; capture_start() is the first of them.\n\n"
    "Examples:\n"
    "  tickscope query game.tks 'SELECT name, duration FROM events ORDER BY 2 DESC LIMIT 5'\n"
    "  tickscope query game.tks 'SELECT function, count(*) FROM samples\n"
    "      JOIN stack_frames USING (stack_id) WHERE depth = 0 GROUP BY 1 ORDER BY 2 DESC'\n";

static const Parameter parameters[] = {{"schema", PARAMETER_FLAG, "List the tables and columns"},
                                       {0}};

static int run(const Invocation *call)
{
    if (options_number(&call->options, "schema")) {
        g_autoptr(Table) schema = database_schema();
        table_write(schema, call->format, stdout);
        return output_finish(NULL, NULL);
    }
    if (call->operand_count != 2)
        return COMMAND_FAIL("query needs a capture and one quoted statement, such as: "
                            "tickscope query game.tks 'SELECT * FROM threads'");
    g_autoptr(GError) error = NULL;
    g_autoptr(Capture) capture = capture_open(call->operands[0], &error);
    g_autoptr(Database) database = capture ? database_open(capture, NULL, &error) : NULL;
    if (database)
        database_write(database, call->operands[1], call->format, stdout, &error);
    return output_finish(capture, error);
}

const Command query_command = {.name = "query",
                               .summary = "Run SQL over a capture",
                               .usage = "FILE SQL",
                               .examples = examples,
                               .parameters = {parameters, format_parameters},
                               .run = run};
