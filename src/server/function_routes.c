#include "server/function_routes.h"

#include "analysis/calls/function_list.h"
#include "base/error.h"
#include "instrument/plan/saved_lists.h"

static const char *text_of(GHashTable *options, const char *name)
{
    const char *text = g_hash_table_lookup(options, name);
    return text && *text ? text : NULL;
}

static bool read_number(GHashTable *options, const char *name, gint64 *number, GError **error)
{
    const char *text = text_of(options, name);
    *number = 0;
    return !text || g_ascii_string_to_signed(text, 10, 0, INT32_MAX, number, NULL) ||
           error_set(error, "%s must be a whole number, not \"%s\"", name, text);
}

static Table *list_program(GHashTable *options, GError **error)
{
    const char *path = text_of(options, "program");
    gint64 pid;
    if (!read_number(options, "pid", &pid, error))
        return NULL;
    if (!path == !pid) {
        error_set(error, "give either a program or a pid");
        return NULL;
    }
    g_autoptr(Program) program =
        path ? program_open(path, NULL, error) : program_of_process((pid_t)pid, NULL, error);
    char *modules[] = {(char *)text_of(options, "module"), NULL};
    return program ? function_list(program, *modules ? modules : NULL) : NULL;
}

/* Decoding a large program takes seconds, so the requests of one visit to the dialog share it. */
static Table *narrow_program(GHashTable *options, GError **error)
{
    static GMutex mutex;
    static char *kept_key;
    static Table *kept;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mutex);
    g_autoptr(GString) key = g_string_new(NULL);
    static const char *const names[] = {"visit", "program", "pid", "module"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append_printf(key, "%s\n",
                               text_of(options, names[i]) ? text_of(options, names[i]) : "");
    if (!kept || !text_of(options, "visit") || !g_str_equal(key->str, kept_key)) {
        table_free(kept);
        g_free(kept_key);
        kept_key = g_strdup(key->str);
        kept = list_program(options, error);
    }
    FunctionQuery query = {text_of(options, "regex"), text_of(options, "hide-templates"),
                           text_of(options, "hide-lambdas")};
    return kept ? function_list_narrow(kept, &query, error) : NULL;
}

Table *functions_answer(GHashTable *options, GError **error)
{
    gint64 limit;
    Table *table =
        read_number(options, "limit", &limit, error) ? narrow_program(options, error) : NULL;
    if (table)
        table_page(table, 0, limit);
    return table;
}

static const char *executable_of(GHashTable *options)
{
    return text_of(options, "executable") ? text_of(options, "executable") : "";
}

Table *lists_answer(GHashTable *options, GError **error)
{
    static const Column columns[] = {{"list", "List", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"entry", "Function", COLUMN_TEXT, COLUMN_SHOWN}};
    g_autoptr(Table) table = TABLE_NEW(columns);
    for (ListKind kind = 0; kind < LIST_KIND_COUNT; kind++) {
        g_auto(GStrv) lines = saved_list_read(executable_of(options), kind, error);
        if (!lines)
            return NULL;
        for (char **line = lines; *line; line++) {
            if (**line)
                TABLE_ADD(table, cell_text(list_kind_names[kind]), cell_text(*line));
        }
    }
    return g_steal_pointer(&table);
}

static Table *change_list(GHashTable *options, const char *body, bool adds, GError **error)
{
    ListKind kind = 0;
    while (kind < LIST_KIND_COUNT &&
           g_strcmp0(list_kind_names[kind], text_of(options, "list")) != 0)
        kind++;
    if (kind == LIST_KIND_COUNT) {
        error_set(error, "the list must be tracked, brackets or excluded");
        return NULL;
    }
    return saved_list_change(executable_of(options), kind, body, adds, error)
               ? lists_answer(options, error)
               : NULL;
}

Table *lists_add(GHashTable *options, const char *body, GError **error)
{
    return change_list(options, body, true, error);
}

Table *lists_remove(GHashTable *options, const char *body, GError **error)
{
    return change_list(options, body, false, error);
}
