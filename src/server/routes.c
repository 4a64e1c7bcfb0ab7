#include "server/routes.h"

#include <string.h>

#include "analysis/query/table_stream.h"
#include "base/error.h"
#include "convert/export.h"
#include "server/watch.h"
#include "sql/database.h"

static Table *run_schema(G_GNUC_UNUSED const RouteCall *call, G_GNUC_UNUSED GError **error)
{
    return database_schema();
}

static Table *run_view(const RouteCall *call, GError **error)
{
    const View *view = view_find(call->name, error);
    return view ? view_run(view, call->capture, call->options.given, call->cancel, error) : NULL;
}

static const Parameter sql_parameters[] = {
    {"limit", PARAMETER_INTEGER, .fallback = "10000", .least = 1, .most = 1000000}, {0}};

static Table *run_sql(const RouteCall *call, GError **error)
{
    int64_t row_limit = options_number(&call->options, "limit");
    g_autoptr(Database) database = database_open(call->capture, call->cancel, error);
    return database ? database_query(database, call->body, row_limit, error) : NULL;
}

static Table *run_captures(const RouteCall *call, G_GNUC_UNUSED GError **error)
{
    return pool_files(call->pool);
}

static const Parameter open_parameters[] = {{"name", PARAMETER_TEXT}, {0}};

static Table *run_open(const RouteCall *call, GError **error)
{
    g_autofree char *path =
        home_capture_path(call->home, options_text(&call->options, "name"), error);
    int file_id = path ? pool_add(call->pool, path, error) : -1;
    Table *files = file_id >= 0 ? pool_files(call->pool) : NULL;
    if (files)
        table_page(files, file_id, 1);
    return files;
}

static Table *run_home(const RouteCall *call, GError **error)
{
    return home_run(call->home, home_find_verb(call->name), call->options.given, error);
}

static const Route open_route = {"POST", "home/open", false, run_open, {open_parameters}};
/* Each of Home's verbs has its own method and parameters. */
static const Route home_route = {NULL, "home/", false, run_home};
static const Route captures_route = {"GET", "captures", false, run_captures};
static const Route schema_route = {"GET", "schema", false, run_schema};
static const Route view_route = {"GET", "views/", true, run_view};
static const Route sql_route = {"POST", "sql", true, run_sql, {sql_parameters}};
static const Route pprof_route = {"GET", "export/pprof", true,
                                  .parameters = {stack_source_parameters}, .export = export_pprof};
static const Route folded_route = {
    "GET", "export/folded", true, .parameters = {stack_source_parameters}, .export = export_folded};
static const Route html_route = {"GET", "export/html", true, .parameters = {html_parameters},
                                 .export = export_html};

static const Route *const routes[] = {&captures_route,  &schema_route,       &view_route,
                                      &sql_route,       &functions_route,    &lists_route,
                                      &lists_add_route, &lists_remove_route, &editor_route,
                                      &compare_route,   &budgets_route,      &pprof_route,
                                      &folded_route,    &open_route,         &home_route,
                                      &growth_route,    &html_route,         NULL};

static Reply reply_outcome(const Table *table, TableFormat format, const GError *error)
{
    return table ? reply_table(table, format)
                 : reply_error(MHD_HTTP_BAD_REQUEST, "%s", error->message);
}

static Reply answer_export(const Route *route, const RouteCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Filter) filter =
        filter_new(call->capture, route->parameters[0], call->options.given, call->cancel, &error);
    FILE *out = filter ? reply_file_open() : NULL;
    if (out && route->export(filter, out, &error) && filter_cancelled(filter))
        error_set(&error, "the export was stopped; narrow the range, or use \"tickscope export\"");
    if (out && error)
        fclose(out);
    return error ? reply_outcome(NULL, TABLE_AS_DOCUMENT, error)
                 : reply_file(out, "application/octet-stream");
}

/* A view's CSV has all its rows, so it goes to a file as it is made. */
static Reply answer_view_as_csv(const RouteCall *call, GError **error)
{
    const View *view = view_find(call->name, error);
    if (!view)
        return (Reply){0};
    FILE *out = reply_file_open();
    g_autoptr(Table) written = out ? view_write(view, call->capture, call->options.given,
                                                call->cancel, TABLE_AS_CSV, out, error)
                                   : NULL;
    if (written || !out)
        return reply_file(out, CSV_CONTENT_TYPE);
    fclose(out);
    return (Reply){0};
}

static Reply answer_of_capture(Pool *pool, int client, const Route *route, RouteCall *call,
                               TableFormat format)
{
    g_autoptr(GError) error = NULL;
    Watch watch;
    if (!watch_start(&watch, pool, client, &error))
        return reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, "%s", error->message);
    call->cancel = &watch.cancel;
    call->capture = pool_take(pool, call->file_id, call->cancel, &error);
    Reply file = {0};
    g_autoptr(Table) table = NULL;
    if (call->capture && route->export)
        file = answer_export(route, call);
    else if (call->capture && route == &view_route && format == TABLE_AS_CSV)
        file = answer_view_as_csv(call, &error);
    else if (call->capture)
        table = route->run(call, &error);
    g_autofree char *damage = call->capture ? g_strdup(capture_damage(call->capture)) : NULL;
    if (call->capture)
        pool_give_back(pool, call->capture);
    watch_stop(&watch);

    if (!table && !file.response && watch.out_of_memory)
        return reply_error(MHD_HTTP_INSUFFICIENT_STORAGE,
                           "the answer needs more than the viewer's %d MB of memory; narrow the "
                           "range, or use \"tickscope report\" or \"tickscope query\"",
                           MEMORY_LIMIT_MB);
    Reply reply = file.response ? file : reply_outcome(table, format, error);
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
    for (int i = 0; routes[i]; i++) {
        const Route *route = routes[i];
        bool takes_name = g_str_has_suffix(route->path, "/");
        if (route->of_capture == of_capture &&
            (takes_name ? g_str_has_prefix(path, route->path) : g_str_equal(path, route->path)))
            return route;
    }
    return NULL;
}

static Reply reply_not_found(void)
{
    return reply_error(MHD_HTTP_NOT_FOUND, "the viewer has no such page or capture; "
                                           "open the URL that \"tickscope view\" printed");
}

static bool uses_method(const Request *request, const char *method)
{
    return g_str_equal(g_str_equal(request->method, "HEAD") ? "GET" : request->method, method);
}

static Reply reply_wrong_method(const char *method)
{
    Reply reply = reply_error(MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes only %s", method);
    MHD_add_response_header(reply.response, MHD_HTTP_HEADER_ALLOW, method);
    return reply;
}

static Reply answer_api(Pool *pool, Home *home, const Request *request, const char *path,
                        TableFormat format)
{
    int file_id = take_file_id(pool, &path);
    const Route *route = find_route(path, file_id >= 0);
    const HomeVerb *verb = route == &home_route ? home_find_verb(path + strlen(route->path)) : NULL;
    if (!route || (route == &home_route && !verb))
        return reply_not_found();
    const char *method = !verb ? route->method : verb->changes ? "POST" : "GET";
    if (!uses_method(request, method))
        return reply_wrong_method(method);
    /* Routes that run programs also require an Origin header; guard.c has checked its value. */
    if (verb && verb->changes && !request->has_origin)
        return reply_error(MHD_HTTP_FORBIDDEN,
                           "this route runs programs, so it needs the header Origin; send the "
                           "viewer's own, such as http://127.0.0.1:7357");

    RouteCall call = {.options = {request->options, {route->parameters[0], route->parameters[1]}},
                      .body = request->body,
                      .pool = pool,
                      .home = home,
                      .file_id = file_id,
                      .name = path + strlen(route->path)};
    g_autoptr(GError) error = NULL;
    if (!options_check(&call.options, &error))
        return reply_outcome(NULL, format, error);
    if (route->of_capture)
        return answer_of_capture(pool, request->client, route, &call, format);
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
    return answer_api(pool, home, request, path, format);
}
