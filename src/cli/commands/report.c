/* tickscope report: any view, in the terminal. */
#include "analysis/query/source_files.h"
#include "analysis/query/table_stream.h"
#include "cli/command.h"

extern const Command report_command;

static const char examples[] =
    "Examples:\n"
    "  tickscope report game.tks\n"
    "  tickscope report game.tks stacks --help\n"
    "  tickscope report game.tks stalls --process server --from 1.2s --to 1.3s\n"
    "  tickscope report game.tks stacks --event 'Frame 71' --inverted\n"
    "  tickscope report game.tks events --sort -max --format csv\n";

/* The view's name may follow its options, so those of every view are taken. */
static const Parameter *find_view_option(const char *name)
{
    const Parameter *found =
        options_find(&(Options){.tables = {range_parameters, filter_parameters}}, name);
    for (const View *const *view = all_views; *view && !found; view++)
        found = parameter_find((*view)->parameters, name);
    return found;
}

/* The shells' completion reads the names from these lines. */
static char *describe_views(void)
{
    GString *text = g_string_new("Views; add --help after one for its own options:\n");
    for (const View *const *view = all_views; *view; view++) {
        if (!(*view)->unlisted)
            g_string_append_printf(text, "  %-18s %s\n", (*view)->name, (*view)->summary);
    }
    g_string_append_printf(text, "\n%s", examples);
    return g_string_free(text, FALSE);
}

/* Shows the options of the view that is named, or lists the views. The file may be left out. */
static int print_help(const Invocation *call)
{
    g_autoptr(GError) error = NULL;
    const View *view =
        call->operand_count ? view_find(call->operands[call->operand_count - 1], &error) : NULL;
    if (!view && call->operand_count > 1)
        return output_finish(NULL, error);
    g_autofree char *usage = g_strconcat("FILE ", view ? view->name : "[VIEW]", NULL);
    g_autofree char *views = describe_views();
    return command_print_help(
        &(Command){.name = report_command.name,
                   .summary = view ? view->summary : report_command.summary,
                   .usage = usage,
                   .examples = view ? "" : views,
                   .parameters = {view ? view->parameters : NULL, format_parameters,
                                  source_files_parameters, range_parameters, filter_parameters}});
}

static void print_prose(const Table *table)
{
    bool has_labels = table->columns[1].use == COLUMN_SHOWN;
    /* A flag marks the rows that belong under the sentence before them. */
    bool has_details = table->columns[1].kind == COLUMN_FLAG;
    for (int row = 0; row < table->row_count; row++) {
        g_autofree char *first = cell_format(table_row(table, row)[0], COLUMN_TEXT);
        g_autofree char *second = cell_format(table_row(table, row)[1], COLUMN_TEXT);
        if (has_labels)
            printf("%-12s %s\n", first, second);
        else if (has_details && table_row(table, row)[1].integer)
            printf("    %s\n", first);
        else
            printf("- %s\n", first);
    }
    if (table->row_count == 0)
        table_write(table, TABLE_AS_TEXT, stdout);
}

static void print_parts(const View *view, Capture *capture, GHashTable *options, GError **error)
{
    g_autoptr(Filter) filter = filter_new(capture, view->parameters, options, NULL, error);
    const ViewPart *parts = view_parts(view, capture);
    const char *gap = "";
    for (const ViewPart *part = parts; filter && part->title; part++) {
        g_autoptr(Table) table = view_run_within(filter, part->call, error);
        if (!table)
            return;
        if (table->row_count == 0 && (!part->is_prose || table->notes->len == 0))
            continue;
        printf("%s== %s ==\n", gap, part->title);
        gap = "\n";
        if (part->is_prose)
            print_prose(table);
        else
            table_write(table, TABLE_AS_TEXT, stdout);
    }
}

static void print_view(const View *view, Capture *capture, GHashTable *options, TableFormat format,
                       GError **error)
{
    bool is_cut_for_terminal =
        format == TABLE_AS_TEXT && view->text_row_limit && !g_hash_table_contains(options, "limit");
    if (!is_cut_for_terminal) {
        g_autoptr(Table) written = view_write(view, capture, options, NULL, format, stdout, error);
        if (written)
            output_notes(written, format);
        return;
    }
    g_hash_table_insert(options, g_strdup("limit"), g_strdup_printf("%d", view->text_row_limit));
    g_autoptr(Table) table = view_run(view, capture, options, NULL, error);
    if (!table)
        return;
    if (table->total_row_count > table->row_count)
        table_note(table,
                   "These are %d of %" G_GINT64_FORMAT " rows; --limit N shows more, and 0 all.",
                   table->row_count, table->total_row_count);
    output_table(table, format);
}

static int run(const Invocation *call)
{
    if (call->operand_count < 1 || call->operand_count > 2)
        return COMMAND_FAIL(
            "report needs a capture and at most one view, such as: tickscope report game.tks events");

    g_autoptr(GError) error = NULL;
    const char *name = call->operand_count == 2 ? call->operands[1] : "summary";
    const View *view =
        source_files_allow_all(&call->options, &error) ? view_find(name, &error) : NULL;
    GHashTable *options = call->options.given;
    g_hash_table_remove(options, "source-dir");
    g_autoptr(Capture) capture = view ? capture_open(call->operands[0], &error) : NULL;
    if (capture && view->parts && call->format == TABLE_AS_TEXT)
        print_parts(view, capture, options, &error);
    else if (capture)
        print_view(view, capture, options, call->format, &error);
    return output_finish(capture, error);
}

const Command report_command = {.name = "report",
                                .summary = "Print a summary of a capture, or any of its views",
                                .usage = "FILE [VIEW]",
                                .parameters = {format_parameters, source_files_parameters},
                                .find_passed_option = find_view_option,
                                .print_help = print_help,
                                .run = run};
