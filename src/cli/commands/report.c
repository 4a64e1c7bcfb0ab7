/* tickscope report: any view, in the terminal. */
#include <string.h>

#include "analysis/query/source_files.h"
#include "analysis/query/view.h"
#include "analysis/table/writer.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/output.h"

extern const Command report_command;

static const char examples[] =
    "Examples:\n"
    "  tickscope report game.tks\n"
    "  tickscope report game.tks stacks --help\n"
    "  tickscope report game.tks stalls --process server --from 1.2s --to 1.3s\n"
    "  tickscope report game.tks stacks --event 'Frame 71' --inverted\n"
    "  tickscope report game.tks events --sort -max --format csv\n";

typedef struct Arguments {
    char *format;
    char **source_directories;
} Arguments;

/* GLib passes no context to the callbacks of main entries. */
static GHashTable *given_options;

static gboolean take_option(const char *option, const char *value, void *data G_GNUC_UNUSED,
                            GError **error G_GNUC_UNUSED)
{
    const char *name = option + strlen("--");
    const Parameter *common = parameter_find(filter_parameters, name);
    const char *earlier = g_hash_table_lookup(given_options, name);
    g_autofree char *list = common && common->kind == PARAMETER_LIST && earlier
                                ? g_strjoin(",", earlier, value, NULL)
                                : NULL;
    options_set(given_options, name, list ? list : value ? value : "1");
    return TRUE;
}

static const char *value_name(const Parameter *parameter)
{
    static const char *const names[] = {[PARAMETER_TEXT] = "TEXT",
                                        [PARAMETER_LIST] = "LIST",
                                        [PARAMETER_INTEGER] = "N",
                                        [PARAMETER_DURATION] = "TIME",
                                        [PARAMETER_FLAG] = NULL};
    return parameter->kind == PARAMETER_CHOICE ? parameter->choices : names[parameter->kind];
}

/* GLib would take one value for each entry of a name. */
static bool has_entry(const GArray *entries, const char *name)
{
    bool found = false;
    for (guint i = 0; i < entries->len; i++)
        found |= g_str_equal(g_array_index(entries, GOptionEntry, i).long_name, name);
    return found;
}

static const char *describe_parameter(const Parameter *parameter)
{
    g_autofree char *text = g_strdup_printf("%s (%s)", parameter->help, parameter->fallback);
    return parameter->fallback ? g_intern_string(text) : parameter->help;
}

static void add_entries(GArray *entries, const Parameter *parameters, int flags)
{
    for (const Parameter *parameter = parameters; parameter && parameter->name; parameter++) {
        GOptionEntry entry = {.long_name = parameter->name,
                              .flags = flags |
                                       (parameter->kind == PARAMETER_FLAG ? G_OPTION_FLAG_NO_ARG
                                                                          : G_OPTION_FLAG_FILENAME),
                              .arg = G_OPTION_ARG_CALLBACK,
                              .arg_data = take_option,
                              .description = describe_parameter(parameter),
                              .arg_description = value_name(parameter)};
        if (!has_entry(entries, parameter->name))
            g_array_append_val(entries, entry);
    }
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

/* Takes the options of every view. The help shows those of `subject`, or lists the views. */
static bool parse_arguments(Arguments *to, const View *subject, int *argc, char ***argv)
{
    const GOptionEntry fixed[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &to->format, "text (default), csv or json", "FORMAT"},
        {"source-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &to->source_directories,
         "Show source files from this directory; repeatable", "DIR"}};
    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    add_entries(entries, subject ? subject->parameters : NULL, 0);
    g_array_append_vals(entries, fixed, G_N_ELEMENTS(fixed));
    add_entries(entries, filter_parameters, 0);
    for (const View *const *view = all_views; *view; view++)
        add_entries(entries, (*view)->parameters, G_OPTION_FLAG_HIDDEN);

    Command command = report_command;
    command.summary = subject ? subject->summary : command.summary;
    g_autofree char *usage = g_strconcat("FILE ", subject ? subject->name : "[VIEW]", NULL);
    g_autofree char *views = subject ? NULL : describe_views();
    return command_parse(&command, usage, views, (GOptionEntry *)entries->data, argc, argv);
}

/* Which help is wanted is known only once the options have been told from the view's name. */
static bool remove_help_option(int *argc, char **argv)
{
    int kept = 1;
    bool in_options = true;
    for (int i = 1; i < *argc; i++) {
        in_options &= !g_str_equal(argv[i], "--");
        if (!in_options || !g_strv_contains((const char *[]){"--help", "-h", NULL}, argv[i]))
            argv[kept++] = argv[i];
    }
    bool found = kept < *argc;
    *argc = kept;
    return found;
}

/* The file may be left out. The parser prints the help and exits, so this returns only a failure.
 */
static int print_help(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    const View *view = view_find(argv[argc - 1], &error);
    if (!view && argc > 2)
        return output_finish(NULL, error);
    char **words = (char *[]){argv[0], "--help", NULL};
    parse_arguments(&(Arguments){0}, view, &(int){2}, &words);
    return STATUS_FAILED;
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

static void print_parts(const View *view, Capture *capture, GError **error)
{
    g_autoptr(Filter) filter = filter_new(capture, view->parameters, given_options, NULL, error);
    const ViewPart *parts = view_parts(view, capture);
    const char *gap = "";
    for (const ViewPart *part = parts; filter && part->title; part++) {
        g_autoptr(Table) table = view_run_within(filter, part->view, part->options, error);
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

static void print_view(const View *view, Capture *capture, TableFormat format, GError **error)
{
    bool is_cut_for_terminal = format == TABLE_AS_TEXT && view->text_row_limit &&
                               !g_hash_table_contains(given_options, "limit");
    if (is_cut_for_terminal)
        g_hash_table_insert(given_options, g_strdup("limit"),
                            g_strdup_printf("%d", view->text_row_limit));
    g_autoptr(Table) table = view_run(view, capture, given_options, NULL, error);
    if (!table)
        return;
    if (is_cut_for_terminal && table->total_row_count > table->row_count)
        table_note(table,
                   "These are %d of %" G_GINT64_FORMAT " rows; --limit N shows more, and 0 all.",
                   table->row_count, table->total_row_count);
    output_table(table, format);
}

static int run(int argc, char **argv)
{
    g_autoptr(GHashTable) options = given_options = options_new();
    static Arguments arguments; /* its texts last as long as the program */
    bool wants_help = remove_help_option(&argc, argv);
    if (!parse_arguments(&arguments, NULL, &argc, &argv))
        return STATUS_FAILED;
    if (wants_help)
        return print_help(argc, argv);
    if (argc < 2 || argc > 3) {
        say("report needs a capture and at most one view, such as: tickscope report game.tks events");
        return STATUS_FAILED;
    }

    g_autoptr(GError) error = NULL;
    TableFormat format;
    const View *view = table_format_parse(arguments.format, &format, &error) &&
                               source_files_allow_all(arguments.source_directories, &error)
                           ? view_find(argc == 3 ? argv[2] : "summary", &error)
                           : NULL;
    g_autoptr(Capture) capture = view ? capture_open(argv[1], &error) : NULL;
    if (capture && view->parts && format == TABLE_AS_TEXT)
        print_parts(view, capture, &error);
    else if (capture)
        print_view(view, capture, format, &error);
    return output_finish(capture, error);
}

const Command report_command = {"report", "Print a summary of a capture, or any of its views", run};
