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

static void print_headline(const Table *table)
{
    g_autofree char *what = text_for_terminal(table_cell(table, 0, "what").text);
    Cell typical = table_cell(table, 0, "typical");
    printf("%s took %s", what, duration_format(table_cell(table, 0, "duration").integer).text);
    if (typical.type != CELL_NULL)
        printf("; a typical one takes %s", duration_format(typical.integer).text);
    printf("\n");
}

static void print_row(const Table *table, int row)
{
    g_autofree char *what = text_for_terminal(table_cell(table, row, "what").text);
    int64_t duration_ns = table_cell(table, row, "duration").integer;
    int64_t typical_ns = table_cell(table, row, "typical").integer;
    DurationText took = duration_format(duration_ns);
    printf("%*s%*s%s  %s", 2 * table_depth(table, row), "",
           MAX(7 - (int)g_utf8_strlen(took.text, -1), 0), "", took.text, what);
    if (typical_ns > duration_ns / 100)
        printf(" [usually %s]", duration_format(typical_ns).text);
    printf("\n");
}

/* The table has the event over its parts, and then each cause over its leaves. */
static void print_words(const Table *table)
{
    int first_cause = 1;
    while (first_cause < table->row_count && table_depth(table, first_cause) > 0)
        first_cause++;
    if (table->row_count > 0)
        print_headline(table);
    for (int row = first_cause; row < table->row_count; row++) {
        g_autofree char *what = text_for_terminal(table_cell(table, row, "what").text);
        if (table_depth(table, row) > 0)
            print_row(table, row);
        else
            printf("%s: %s\n", row == first_cause ? "\nCause" : "Also", what);
    }
    if (first_cause < table->row_count)
        printf("\nCritical path:\n");
    for (int row = 1; row < first_cause; row++)
        print_row(table, row);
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
