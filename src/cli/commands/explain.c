/* tickscope explain: why an event was slow, in words. */
#include "analysis/query/view.h"
#include "base/duration.h"
#include "base/text.h"
#include "cli/command.h"

static const char examples[] =
    "Examples:\n"
    "  tickscope explain game.tks\n"
    "  tickscope explain game.tks --event 'Frame 412'\n"
    "  tickscope explain game.tks --process server --event 'Request *'\n";

extern const View explain_view;

static const Parameter parameters[] = {
    {"event", PARAMETER_TEXT, "The slowest of these events (the frames)", .value_name = "PATTERN"},
    {"event-id", PARAMETER_INTEGER, "The event with this event_id"},
    {0}};

static void print_words(const Table *table)
{
    for (int row = 0; row < table->row_count; row++) {
        g_autofree char *what = text_for_terminal(table_cell(table, row, "what").text);
        DurationText took = duration_format(table_cell(table, row, "duration").integer);
        Cell typical = table_cell(table, row, "typical");
        DurationText usual = duration_format(typical.integer);
        bool is_usual = typical.integer > table_cell(table, row, "duration").integer / 100;
        if (row == 0 && typical.type == CELL_NULL)
            printf("%s took %s\n", what, took.text);
        else if (row == 0)
            printf("%s took %s; a typical one takes %s\n", what, took.text, usual.text);
        else
            printf("%*s%*s%s  %s%s%s%s\n", 2 * table_depth(table, row), "",
                   MAX(7 - (int)g_utf8_strlen(took.text, -1), 0), "", took.text, what,
                   is_usual ? " [usually " : "", is_usual ? usual.text : "", is_usual ? "]" : "");
    }
    for (guint i = 0; i < table->notes->len; i++)
        printf("%s%s\n", i ? "" : "\n", (char *)table->notes->pdata[i]);
}

static int run(const Invocation *call)
{
    if (call->operand_count != 1)
        return COMMAND_FAIL(
            "explain needs one capture; try \"tickscope explain game.tks --event 'Frame *'\"");

    g_autoptr(GError) error = NULL;
    g_autoptr(Capture) capture = capture_open(call->operands[0], &error);
    g_autoptr(Table) table =
        capture ? view_run(&explain_view, capture, call->options.given, NULL, &error) : NULL;
    if (table && call->format == TABLE_AS_TEXT)
        print_words(table);
    else if (table)
        output_table(table, call->format);
    return output_finish(capture, error);
}

const Command explain_command = {.name = "explain",
                                 .summary = "Say why the slowest frame, or another event, was slow",
                                 .usage = "FILE",
                                 .examples = examples,
                                 .parameters = {parameters, range_parameters, format_parameters},
                                 .run = run};
