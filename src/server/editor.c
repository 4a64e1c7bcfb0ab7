#include "server/editor.h"

#include <unistd.h>

#include "analysis/query/source_files.h"
#include "base/error.h"
#include "os/spawn.h"
#include "server/routes.h"

static char **command_words;
static GMutex folders_mutex;
static GSList *moved_folders; /* where the user has said that files now are, the latest first */

bool editor_set_command(const char *command, GError **error)
{
    g_autoptr(GError) failure = NULL;
    return !command || !*command || g_shell_parse_argv(command, NULL, &command_words, &failure) ||
           error_set(error, "cannot read the editor's command: %s; check its quotes",
                     failure->message);
}

static char *file_at(const char *path)
{
    return g_path_is_absolute(path) && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_strdup(path)
                                                                                 : NULL;
}

static char *find_under(const char *folder, const char *path)
{
    char *found = NULL;
    for (const char *tail = path; !found && tail && *tail; tail = strchr(tail + 1, '/')) {
        g_autofree char *moved = g_build_filename(folder, tail, NULL);
        found = file_at(moved);
    }
    return found;
}

/* The folders above the file are remembered for as far as they end as the old ones did. */
static void remember_move(const char *from, const char *to)
{
    g_autofree char *old_folder = g_path_get_dirname(from);
    char *folder = g_path_get_dirname(to);
    g_autofree char *old_name = g_path_get_basename(old_folder);
    g_autofree char *name = g_path_get_basename(folder);
    moved_folders = g_slist_prepend(moved_folders, folder);
    if (g_str_equal(old_name, name) && !g_str_equal(folder, to))
        remember_move(old_folder, folder);
}

static char *find_file(const char *path, const char *place)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&folders_mutex);
    if (*place) {
        g_autofree char *whole = g_str_has_prefix(place, "~/")
                                     ? g_build_filename(g_get_home_dir(), place + 1, NULL)
                                     : g_canonicalize_filename(place, NULL);
        char *found =
            g_file_test(whole, G_FILE_TEST_IS_DIR) ? find_under(whole, path) : file_at(whole);
        if (found)
            remember_move(path, found);
        return found;
    }
    char *found = file_at(path);
    for (const GSList *folder = moved_folders; folder && !found; folder = folder->next)
        found = find_under(folder->data, path);
    return found ? found : source_files_find(path);
}

/* No shell sees the path, and being absolute it is no option. */
static bool start_editor(const char *path, const char *line, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    bool has_path = false;
    for (char **word = command_words; *word; word++) {
        g_autoptr(GString) text = g_string_new(*word);
        g_string_replace(text, "{line}", line, 0);
        has_path |= g_string_replace(text, "{file}", path, 0) > 0;
        g_strv_builder_add(builder, text->str);
    }
    if (!has_path)
        g_strv_builder_add(builder, path);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autoptr(GError) failure = NULL;
    return g_spawn_async(NULL, words, NULL,
                         G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                             G_SPAWN_STDERR_TO_DEV_NULL,
                         spawn_stand_alone, NULL, NULL, &failure) ||
           error_set(error, "cannot start the editor: %s; check --editor", failure->message);
}

static const Parameter parameters[] = {
    {"file-id", PARAMETER_INTEGER}, {"line", PARAMETER_INTEGER}, {0}};

/* The body is empty; or, if the file has moved, it names the file or a folder above it. */
static Table *open_file(const RouteCall *call, GError **error)
{
    static const Column columns[] = {{"path", "Path", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"found", "Found", COLUMN_FLAG, COLUMN_SHOWN}};
    const FileRow *file = capture_file(call->capture, options_number(&call->options, "file-id"));
    if (!command_words) {
        error_set(
            error,
            "no editor is set; give \"tickscope view\" one with --editor 'code -g {file}:{line}', or set TICKSCOPE_EDITOR");
        return NULL;
    }
    if (!file->id || strlen(file->path) >= PATH_MAX) {
        error_set(error, "the capture has no source file for this; build with -g");
        return NULL;
    }
    g_autofree char *found = find_file(file->path, call->body);
    g_autofree char *line =
        g_strdup_printf("%" G_GINT64_FORMAT, MAX(1, options_number(&call->options, "line")));
    if (found && !start_editor(found, line, error))
        return NULL;
    Table *table = TABLE_NEW(columns);
    TABLE_ADD(table, cell_text(found ? found : file->path), cell_integer(found != NULL));
    return table;
}

const Route editor_route = {"POST", "editor", true, open_file, {parameters}};
