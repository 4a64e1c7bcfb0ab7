#include "server/routes.h"

#include <string.h>

#include "analysis/query/view.h"
#include "base/error.h"
#include "server/answer_routes.h"
#include "server/editor.h"
#include "server/function_routes.h"
#include "server/home_routes.h"
#include "server/watch.h"
#include "sql/database.h"

#define SQL_DEFAULT_ROWS 10000
#define SQL_MOST_ROWS 1000000

/* What a route has to work with. */
typedef struct Call {
    const Request *request;
    Pool *pool;
    const char *name; /* what follows a path that ends in a slash */
    Capture *capture; /* these two only under a capture's path */
    const atomic_bool *cancel;
} Call;

/* Every route gives a table: as a document, or as CSV when ".csv" ends the path. */
typedef struct Route {
    const char *method;
    const char *path;
    bool of_capture; /* the path follows "api/captures/ID/", and not just "api/" */
    Table *(*run)(const Call *call, GError **error);
} Route;

static Table *run_schema(G_GNUC_UNUSED const Call *call, G_GNUC_UNUSED GError **error)
{
    return database_schema();
}

static Table *run_view(const Call *call, GError **error)
{
    const View *view = view_find(call->name, error);
    return view ? view_run(view, call->capture, call->request->options, call->cancel, error) : NULL;
}

static Table *run_sql(const Call *call, GError **error)
{
    const char *limit = g_hash_table_lookup(call->request->options, "limit");
    gint64 row_limit = SQL_DEFAULT_ROWS;
    if (limit && !g_ascii_string_to_signed(limit, 10, 1, SQL_MOST_ROWS, &row_limit, NULL)) {
        error_set(error, "the limit must be from 1 to %d rows; \"tickscope query\" has none",
                  SQL_MOST_ROWS);
        return NULL;
    }
    g_autoptr(Database) database = database_open(call->capture, call->cancel, error);
    return database ? database_query(database, call->request->body, row_limit, error) : NULL;
}

static Table *run_functions(const Call *call, GError **error)
{
    return functions_answer(call->request->options, error);
}

static Table *run_lists(const Call *call, GError **error)
{
    return lists_answer(call->request->options, error);
}

static Table *run_lists_add(const Call *call, GError **error)
{
    return lists_add(call->request->options, call->request->body, error);
}

static Table *run_lists_remove(const Call *call, GError **error)
{
    return lists_remove(call->request->options, call->request->body, error);
}

static Table *run_editor(const Call *call, GError **error)
{
    return editor_open(call->capture, call->request->options, call->request->body, error);
}

static Table *run_compare(const Call *call, GError **error)
{
    return compare_answer(call->pool, call->request->options, call->cancel, error);
}

static Table *run_budgets(const Call *call, GError **error)
{
    return budgets_answer(call->capture, call->request->options, call->request->body, call->cancel,
                          error);
}

static Table *run_captures(const Call *call, G_GNUC_UNUSED GError **error)
{
    return pool_files(call->pool);
}

static const Route routes[] = {
    {"GET", "captures", false, run_captures},
    {"GET", "functions", false, run_functions},
    {"GET", "lists", false, run_lists},
    {"POST", "lists/add", false, run_lists_add},
    {"POST", "lists/remove", false, run_lists_remove},
    {"POST", "editor", true, run_editor},
    {"GET", "schema", false, run_schema},
    {"GET", "views/", true, run_view},
    {"POST", "sql", true, run_sql},
    {"GET", "compare", true, run_compare},
    {"POST", "budgets", true, run_budgets},
};

Reply reply_outcome(const Table *table, TableFormat format, const GError *error)
{
    return table ? reply_table(table, format)
                 : reply_error(MHD_HTTP_BAD_REQUEST, "%s", error->message);
}

static Reply answer_of_capture(Pool *pool, int file_id, const Route *route, Call *call,
                               TableFormat format)
{
    g_autoptr(GError) error = NULL;
    Watch watch;
    if (!watch_start(&watch, pool, call->request->client, &error))
        return reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, "%s", error->message);
    call->cancel = &watch.cancel;
    call->capture = pool_take(pool, file_id, call->cancel, &error);
    g_autoptr(Table) table = call->capture ? route->run(call, &error) : NULL;
    g_autofree char *damage = call->capture ? g_strdup(capture_damage(call->capture)) : NULL;
    if (call->capture)
        pool_give_back(pool, call->capture);
    watch_stop(&watch);

    if (!table && watch.out_of_memory)
        return reply_error(MHD_HTTP_INSUFFICIENT_STORAGE,
                           "the answer needs more than the viewer's %d MB of memory; narrow the "
                           "range, or use \"tickscope report\" or \"tickscope query\"",
                           MEMORY_LIMIT_MB);
    Reply reply = reply_outcome(table, format, error);
    if (damage)
        MHD_add_response_header(reply.response, "Tickscope-Damage", damage);
    return reply;
}

/* Moves `path` past "captures/ID/", and returns that id; or -1. */
static int take_file_id(Pool *pool, const char **path)
{
    if (!g_str_has_prefix(*path, "captures/"))
        return -1;
    const char *digits = *path + strlen("captures/");
    char *end;
    guint64 id = g_ascii_strtoull(digits, &end, 10);
    if (end == digits || *end != '/' || id >= (guint64)pool_file_count(pool))
        return -1;
    *path = end + 1;
    return id;
}

static const Route *find_route(const char *path, bool of_capture)
{
    for (const Route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        bool takes_name = g_str_has_suffix(route->path, "/");
        if (route->of_capture == of_capture &&
            (takes_name ? g_str_has_prefix(path, route->path) : g_str_equal(path, route->path)))
            return route;
    }
    return NULL;
}

Reply reply_not_found(void)
{
    return reply_error(MHD_HTTP_NOT_FOUND, "the viewer has no such page or capture; "
                                           "open the URL that \"tickscope view\" printed");
}

bool uses_method(const Request *request, const char *method)
{
    return g_str_equal(g_str_equal(request->method, "HEAD") ? "GET" : request->method, method);
}

Reply reply_wrong_method(const char *method)
{
    Reply reply = reply_error(MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes only %s", method);
    MHD_add_response_header(reply.response, MHD_HTTP_HEADER_ALLOW, method);
    return reply;
}

static Reply answer_api(Pool *pool, const Request *request, const char *path, TableFormat format)
{

    int file_id = take_file_id(pool, &path);
    const Route *route = find_route(path, file_id >= 0);
    if (!route)
        return reply_not_found();
    if (!uses_method(request, route->method))
        return reply_wrong_method(route->method);

    Call call = {.request = request, .pool = pool, .name = path + strlen(route->path)};
    if (route->of_capture)
        return answer_of_capture(pool, file_id, route, &call, format);
    g_autoptr(GError) error = NULL;
    g_autoptr(Table) table = route->run(&call, &error);
    return reply_outcome(table, format, error);
}

Reply routes_answer(Pool *pool, Home *home, const Request *request)
{
    const Asset *asset = asset_find(request->path);
    if (asset)
        return uses_method(request, "GET") ? reply_asset(asset) : reply_wrong_method("GET");
    if (!g_str_has_prefix(request->path, "api/"))
        return reply_not_found();

    g_autofree char *path = g_strdup(request->path + strlen("api/"));
    bool as_csv = g_str_has_suffix(path, ".csv");
    if (as_csv)
        *strrchr(path, '.') = '\0';
    TableFormat format = as_csv ? TABLE_AS_CSV : TABLE_AS_DOCUMENT;
    if (g_str_has_prefix(path, "home/"))
        return home_answer(pool, home, request, path + strlen("home/"), format);
    return answer_api(pool, request, path, format);
}
