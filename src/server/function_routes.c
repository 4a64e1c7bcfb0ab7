/* The routes of the function selector, and of the lists that later captures use. */
#include "analysis/calls/function_list.h"
#include "base/error.h"
#include "instrument/plan/saved_lists.h"
#include "server/routes.h"

static const Parameter selector_parameters[] = {
    {"program", PARAMETER_TEXT}, {"visit", PARAMETER_TEXT}, {"limit", PARAMETER_INTEGER}, {0}};

/* The choices are in the order of ListKind. */
static const Parameter list_parameters[] = {
    {"executable", PARAMETER_TEXT, .fallback = ""},
    {"list", PARAMETER_CHOICE, .choices = "tracked|brackets|excluded"},
    {0}};

static Table *list_program(const Options *options, GError **error)
{
    const char *path = options_text(options, "program");
    pid_t pid = options_number(options, "pid");
    if (!path == !pid) {
        error_set(error, "give either a program or a pid");
        return NULL;
    }
    g_autoptr(Program) program =
        path ? program_open(path, NULL, error) : program_of_process(pid, NULL, error);
    g_auto(GStrv) modules = options_list(options, "module");
    return program ? function_list(program, modules) : NULL;
}

/* Decoding a large program takes seconds, so the requests of one visit to the dialog share it. */
static Table *list_functions(const RouteCall *call, GError **error)
{
    const Options *options = &call->options;
    static GMutex mutex;
    static char *kept_key;
    static Table *kept;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mutex);
    g_autoptr(GString) key = g_string_new(NULL);
    static const char *const names[] = {"visit", "program", "pid", "module"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append_printf(
            key, "%s\n", options_text(options, names[i]) ? options_text(options, names[i]) : "");
    if (!kept || !options_text(options, "visit") || !g_str_equal(key->str, kept_key)) {
        table_free(kept);
        g_free(kept_key);
        kept_key = g_strdup(key->str);
        kept = list_program(options, error);
    }
    Table *table = kept ? function_list_narrow(kept, options, error) : NULL;
    if (table)
        table_page(table, 0, options_number(options, "limit"));
    return table;
}

static Table *tell_lists(const RouteCall *call, GError **error)
{
    static const Column columns[] = {{"list", "List", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"entry", "Function", COLUMN_TEXT, COLUMN_SHOWN}};
    g_autoptr(Table) table = TABLE_NEW(columns);
    for (ListKind kind = 0; kind < LIST_KIND_COUNT; kind++) {
        g_auto(GStrv) lines =
            saved_list_read(options_text(&call->options, "executable"), kind, error);
        if (!lines)
            return NULL;
        for (char **line = lines; *line; line++) {
            if (**line)
                TABLE_ADD(table, cell_text(list_kind_names[kind]), cell_text(*line));
        }
    }
    return g_steal_pointer(&table);
}

static Table *change_list(const RouteCall *call, bool adds, GError **error)
{
    const char *executable = options_text(&call->options, "executable");
    ListKind kind = options_number(&call->options, "list");
    bool changed = options_has(&call->options, "list")
                       ? saved_list_change(executable, kind, call->body, adds, error)
                       : error_set(error, "the list must be tracked, brackets or excluded");
    return changed ? tell_lists(call, error) : NULL;
}

static Table *add(const RouteCall *call, GError **error)
{
    return change_list(call, true, error);
}

static Table *take_out(const RouteCall *call, GError **error)
{
    return change_list(call, false, error);
}

const Route functions_route = {
    "GET", "functions", false, list_functions, {selector_parameters, function_list_parameters}};
const Route lists_route = {"GET", "lists", false, tell_lists, {list_parameters}};
const Route lists_add_route = {"POST", "lists/add", false, add, {list_parameters}};
const Route lists_remove_route = {"POST", "lists/remove", false, take_out, {list_parameters}};
