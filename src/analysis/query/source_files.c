#include "analysis/query/source_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

/* Each is without links, and ends in a slash. */
static GSList *allowed_directories;

const Parameter source_files_parameters[] = {
    {"source-dir", PARAMETER_LINES, "Show source files from this directory", .value_name = "DIR"},
    {0}};

static bool allow(const char *directory, GError **error)
{
    g_autofree char *resolved = realpath(directory, NULL);
    if (!resolved || !g_file_test(resolved, G_FILE_TEST_IS_DIR))
        return error_set(error, "cannot show source from %s: %s; give --source-dir a directory",
                         directory, g_strerror(resolved ? ENOTDIR : errno));
    allowed_directories =
        g_slist_append(allowed_directories, g_build_filename(resolved, "/", NULL));
    return true;
}

bool source_files_allow_all(const Options *options, GError **error)
{
    g_auto(GStrv) directories = options_list(options, "source-dir");
    for (char **directory = directories; directory && *directory; directory++) {
        if (!allow(*directory, error))
            return false;
    }
    return true;
}

/* Returns the path without links, if it is a plain file in an allowed directory. */
static char *resolve_if_allowed(const char *path)
{
    g_autofree char *resolved = realpath(path, NULL);
    if (!resolved || !g_file_test(resolved, G_FILE_TEST_IS_REGULAR))
        return NULL;
    for (const GSList *directory = allowed_directories; directory; directory = directory->next) {
        if (g_str_has_prefix(resolved, directory->data))
            return g_steal_pointer(&resolved);
    }
    return NULL;
}

char *source_files_find(const char *path)
{
    if (!allowed_directories || strlen(path) >= PATH_MAX)
        return NULL;
    char *found = g_path_is_absolute(path) ? resolve_if_allowed(path) : NULL;
    for (const char *tail = path; !found && tail && *tail; tail = strchr(tail + 1, '/')) {
        for (const GSList *next = allowed_directories; !found && next; next = next->next) {
            g_autofree char *moved = g_build_filename(next->data, tail, NULL);
            found = resolve_if_allowed(moved);
        }
    }
    return found;
}

char *source_files_read(const char *path, GError **error)
{
    g_autofree char *found = source_files_find(path);
    struct stat status;
    char *text = NULL;
    if (!found || stat(found, &status) != 0)
        error_set(error,
                  "%s is in no directory that you have allowed; "
                  "add \"--source-dir DIRECTORY\" to the command",
                  path);
    else if (status.st_size > SOURCE_SIZE_LIMIT_BYTES)
        error_set(error, "%s is larger than %d MiB; open it in an editor", found,
                  SOURCE_SIZE_LIMIT_BYTES >> 20);
    else
        g_file_get_contents(found, &text, NULL, error);
    return text;
}
