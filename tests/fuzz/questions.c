#include "questions.h"

#include "analysis/query/view.h"
#include "convert/export.h"
#include "sql/database.h"
#include "sql/schema.h"

static bool (*const exports[])(const Filter *, FILE *, GError **) = {export_chrome, export_pprof,
                                                                     export_folded};

static size_t view_count(void)
{
    return g_strv_length((char **)all_views);
}

static size_t table_count(void)
{
    size_t count = 0;
    while (sql_tables()[count].name)
        count++;
    return count;
}

size_t question_count(void)
{
    return view_count() + table_count() + G_N_ELEMENTS(exports);
}

static char *make_value(const Parameter *parameter, int choice)
{
    g_auto(GStrv) choices =
        g_strsplit(parameter->choices ? parameter->choices : "*|Frame *|1", "|", 0);
    switch (parameter->kind) {
    case PARAMETER_LIST:
        return g_strdup("0,1,2,3,4,5,6,7,8");
    case PARAMETER_INTEGER:
        return g_strdup_printf("%d", choice);
    case PARAMETER_DURATION:
        return g_strdup_printf("%dus", choice * choice * choice);
    case PARAMETER_FLAG:
        return g_strdup("1");
    default:
        return g_strdup(choices[choice % g_strv_length(choices)]);
    }
}

static bool ask_view(const View *view, Capture *capture, GHashTable *options, Input *input,
                     FILE *out, GError **error)
{
    for (const Parameter *parameter = view->parameters; parameter && parameter->name; parameter++) {
        int choice = (int)input_take(input, 1) - 128;
        if (choice >= 0 || parameter->kind == PARAMETER_LIST)
            g_hash_table_insert(options, g_strdup(parameter->name), make_value(parameter, choice));
    }
    options_set(options, "limit", "50");
    g_autoptr(Table) table = view_run(view, capture, options, NULL, error);
    for (TableFormat format = 0; table && format <= TABLE_AS_DOCUMENT; format++)
        table_write(table, format, out);
    return table;
}

static bool ask(Capture *capture, size_t number, Input *input, FILE *out, GError **error)
{
    g_autoptr(GHashTable) options = options_new();
    options_set(options, "process", "*");
    if (number < view_count())
        return ask_view(all_views[number], capture, options, input, out, error);
    number -= view_count();
    if (number < table_count()) {
        g_autoptr(Database) database = database_open(capture, NULL, error);
        g_autofree char *sql =
            g_strdup_printf("SELECT * FROM %s LIMIT 2000", sql_tables()[number].name);
        return database && database_write(database, sql, TABLE_AS_JSON, out, error);
    }
    g_autoptr(Filter) filter = filter_new(capture, stack_source_parameters, options, NULL, error);
    return filter && exports[number - table_count()](filter, out, error);
}

bool question_ask(const char *path, size_t number, Input *input)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Capture) capture = capture_open(path, &error);
    FILE *out = fopen("/dev/null", "we");
    bool is_answered = capture && ask(capture, number % question_count(), input, out, &error);
    fclose(out);
    if (!is_answered)
        fuzz_check_error(error);
    return is_answered;
}
