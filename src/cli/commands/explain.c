/* tickscope explain: why an event was slow, in words. */
#include "analysis/query/view.h"
#include "analysis/table/writer.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/range_options.h"

extern const Command explain_command;

static const char examples[] =
    "Examples:\n"
    "  tickscope explain game.tks\n"
    "  tickscope explain game.tks --event 'Frame 412'\n"
    "  tickscope explain game.tks --process server --event 'Request *'\n";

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

static int run(int argc, char **argv)
{
    g_auto(RangeOptions) range = {0};
    g_autofree char *event = NULL;
    g_autofree char *event_id = NULL;
    g_autofree char *format_name = NULL;
    const GOptionEntry entries[] = {
        {"event", 0, 0, G_OPTION_ARG_FILENAME, &event, "The slowest of these events (the frames)",
         "PATTERN"},
        {"event-id", 0, 0, G_OPTION_ARG_STRING, &event_id, "The event with this event_id", "N"},
        RANGE_ENTRIES(range),
        TASK_ENTRIES(range),
        FORMAT_ENTRY(format_name),
        G_OPTION_ENTRY_NULL};
    if (!command_parse(&explain_command, "FILE", examples, entries, &argc, &argv))
        return STATUS_FAILED;
    if (argc != 2) {
        say("explain needs one capture; try \"tickscope explain game.tks --event 'Frame *'\"");
        return STATUS_FAILED;
    }

    g_autoptr(GHashTable) options = range_options_map(&range);
    options_set(options, "event", event);
    options_set(options, "event-id", event_id);
    g_autoptr(GError) error = NULL;
    TableFormat format;
    g_autoptr(Capture) capture =
        table_format_parse(format_name, &format, &error) ? capture_open(argv[1], &error) : NULL;
    g_autoptr(Table) table =
        capture ? view_run(view_find("explain", NULL), capture, options, NULL, &error) : NULL;
    if (table && format == TABLE_AS_TEXT)
        print_words(table);
    else if (table)
        output_table(table, format);
    return output_finish(capture, error);
}

const Command explain_command = {"explain", "Say why the slowest frame, or another event, was slow",
                                 run};
