#include "server/home/request.h"

#include "base/error.h"
#include "instrument/plan/saved_lists.h"
#include "record/privileges.h"

static const Column form_columns[] = {
    {"name", "Option", COLUMN_TEXT, COLUMN_SHOWN},
    {"type", "Kind of capture", COLUMN_TEXT, COLUMN_SHOWN},
    {"control", "Control", COLUMN_TEXT, COLUMN_SHOWN},
    {"label", "Label", COLUMN_TEXT, COLUMN_SHOWN},
    {"help", "Help", COLUMN_TEXT, COLUMN_SHOWN},
    {"hint", "Hint", COLUMN_TEXT, COLUMN_SHOWN},
    {"choices", "Choices", COLUMN_TEXT, COLUMN_SHOWN},
    {"advanced", "Advanced", COLUMN_FLAG, COLUMN_SHOWN},
    {"privileged", "Needs privileges", COLUMN_FLAG, COLUMN_SHOWN},
    {"access", "Least access", COLUMN_TEXT, COLUMN_SHOWN},
};

Table *capture_request_form(void)
{
    static const char *const controls[PARAMETER_CHOICE + 1] = {
        [PARAMETER_LINES] = "lines", [PARAMETER_FLAG] = "switch", [PARAMETER_CHOICE] = "choice"};
    Table *table = TABLE_NEW(form_columns);
    for (const RecordOption *option = record_options; option->parameter; option++) {
        const Parameter *parameter = option->parameter;
        unsigned types = option->form_types ? option->form_types : option->types;
        for (int type = 0; CAPTURE_TYPE_NAMES[type] && option->form <= FORM_ADVANCED; type++) {
            if (!types || types & 1 << type)
                TABLE_ADD(table, cell_text(parameter->name), cell_text(CAPTURE_TYPE_NAMES[type]),
                          cell_text(controls[parameter->kind]),
                          cell_text(option->label ? option->label : parameter->help),
                          cell_text(parameter->help),
                          cell_text(option->hint ? option->hint : parameter->fallback),
                          cell_text(parameter->choices),
                          cell_integer(option->form == FORM_ADVANCED),
                          cell_integer(option->access == ACCESS_BPF),
                          cell_text(access_name(option->access)));
        }
    }
    return table;
}

bool capture_request_read(RecordOptions *options, GHashTable *given, GError **error)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, given);
    for (void *name, *value; g_hash_table_iter_next(&all, &name, &value);) {
        const Parameter *parameter = parameter_find(record_parameters, name);
        if (!parameter || record_options[parameter - record_parameters].form == FORM_NONE)
            return error_set(error, "a capture from the viewer has no option \"%s\"; leave it out",
                             (const char *)name);
        g_strstrip(value);
    }
    return record_options_read(options, given, error);
}

static void add_option(GStrvBuilder *words, const char *name, const char *value)
{
    g_autofree char *option = g_strconcat("--", name, NULL);
    g_strv_builder_add_many(words, option, value, NULL);
}

static void add_title(GStrvBuilder *words, const HomeTitle *title, bool is_timing)
{
    /* A timing capture takes in the launcher's other children too. */
    bool from_root = is_timing && home_title_has_launcher(title);
    g_autofree char *pid = g_strdup_printf("%d", from_root ? title->root_pid : title->pid);
    add_option(words, "pid", pid);
    if (from_root)
        add_option(words, "title", title->name);
}

/* A list that cannot be read is left for the recorder to explain. */
static bool is_list_empty(const HomeTitle *title, ListKind kind)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", title->pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    g_auto(GStrv) lines = program ? saved_list_read(program, kind, NULL) : NULL;
    g_autofree char *text = lines ? g_strjoinv("", lines) : NULL;
    return text && !*text;
}

static void add_given(GStrvBuilder *words, const Options *given, const Parameter *parameter)
{
    const char *name = parameter->name;
    g_auto(GStrv) lines = parameter->kind == PARAMETER_LINES ? options_list(given, name) : NULL;
    for (char **line = lines; line && *line; line++) {
        if (*g_strstrip(*line))
            add_option(words, name, *line);
    }
    if (parameter->kind == PARAMETER_FLAG && options_number(given, name))
        add_option(words, name, NULL);
    else if (parameter->kind != PARAMETER_FLAG && parameter->kind != PARAMETER_LINES)
        add_option(words, name, options_text(given, name));
}

char **capture_request_command(const RecordOptions *options, GHashTable *given,
                               const HomeTitle *title, const char *path)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "tickscope", "record", NULL);
    bool is_timing = options->type == CAPTURE_TIMING;
    add_title(words, title, is_timing);
    /* With no function to hook, a timing capture need not touch the title at all. */
    if (is_timing && is_list_empty(title, LIST_TRACKED) && is_list_empty(title, LIST_BRACKETS))
        g_hash_table_remove(given, "saved-lists");
    const Options typed = {given, {record_parameters}};
    for (const Parameter *parameter = record_parameters; parameter->name; parameter++) {
        if (options_has(&typed, parameter->name))
            add_given(words, &typed, parameter);
    }
    if (path)
        g_strv_builder_add_many(words, "-o", path, NULL);
    return g_strv_builder_end(words);
}
