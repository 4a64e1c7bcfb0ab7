#include "server/home_routes.h"

static Table *open_file(Pool *pool, const Home *home, GHashTable *options, GError **error)
{
    g_autofree char *path = home_capture_path(home, g_hash_table_lookup(options, "name"), error);
    int file_id = path ? pool_add(pool, path, error) : -1;
    Table *files = file_id >= 0 ? pool_files(pool) : NULL;
    if (files)
        table_page(files, file_id, 1);
    return files;
}

Reply home_answer(Pool *pool, Home *home, const Request *request, const char *name,
                  TableFormat format)
{
    const HomeVerb *verb = home_find_verb(name);
    if (!verb && !g_str_equal(name, "open"))
        return reply_not_found();
    const char *method = !verb || verb->changes ? "POST" : "GET";
    if (!uses_method(request, method))
        return reply_wrong_method(method);
    /* Routes that run programs also require an Origin header; guard.c has checked its value. */
    if (verb && verb->changes && !request->has_origin)
        return reply_error(MHD_HTTP_FORBIDDEN,
                           "this route runs programs, so it needs the header Origin; send the "
                           "viewer's own, such as http://127.0.0.1:7357");

    g_autoptr(GError) error = NULL;
    g_autoptr(Table) table = verb ? home_run(home, verb, request->options, &error)
                                  : open_file(pool, home, request->options, &error);
    return reply_outcome(table, format, error);
}
