#include "hooks/saved_lists.h"

#include "base/error.h"
#include "base/lines.h"

const char *const list_kind_names[] = {"tracked", "brackets", "excluded", NULL};

char *saved_list_path(const char *executable, ListKind kind, GError **error)
{
    g_autofree char *name = g_path_get_basename(executable);
    if (g_strv_contains((const char *[]){".", "..", "/", NULL}, name)) {
        error_set(error, "\"%s\" is not the name of an executable", executable);
        return NULL;
    }
    g_autofree char *file = g_strconcat(list_kind_names[kind], ".txt", NULL);
    return g_build_filename(g_get_user_config_dir(), "tickscope", "lists", name, file, NULL);
}

char **saved_list_read(const char *executable, ListKind kind, GError **error)
{
    g_autofree char *path = saved_list_path(executable, kind, error);
    if (!path)
        return NULL;
    return g_file_test(path, G_FILE_TEST_EXISTS) ? lines_read(path, error) : g_new0(char *, 1);
}
