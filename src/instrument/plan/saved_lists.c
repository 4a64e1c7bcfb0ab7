#include "instrument/plan/saved_lists.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/lines.h"

const char *const list_kind_names[] = {"tracked", "brackets", "excluded", NULL};

char *saved_list_path(const char *executable, ListKind kind, GError **error)
{
    g_autofree char *name = g_path_get_basename(executable);
    /* The kernel adds this to the path of a running program whose file has been replaced. */
    if (g_str_has_suffix(name, " (deleted)"))
        *strrchr(name, ' ') = '\0';
    if (g_strv_contains((const char *[]){"", ".", "..", "/", NULL}, name)) {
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

/* `entries` has the list's lines without comments, and `lines` the same ones as they are. */
static GString *edit(char **lines, char **entries, char **changes, bool adds)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **change = changes; *change; change++) {
        if (*g_strstrip(*change) && **change != '#')
            g_hash_table_add(wanted, *change);
    }
    GString *text = g_string_new(NULL);
    for (size_t i = 0; lines[i] && entries[i] && (lines[i + 1] || *lines[i]); i++) {
        if (adds)
            g_hash_table_remove(wanted, entries[i]);
        if (!g_hash_table_contains(wanted, entries[i]))
            g_string_append_printf(text, "%s\n", lines[i]);
    }
    for (char **change = changes; adds && *change; change++) {
        if (g_hash_table_remove(wanted, *change))
            g_string_append_printf(text, "%s\n", *change);
    }
    return text;
}

static char **split_lines(const char *text)
{
    return g_regex_split_simple("\\r\\n|\\r|\\n", text, G_REGEX_RAW, 0);
}

static bool rewrite(const char *path, const char *changes_text, bool adds, GError **error)
{
    g_autofree char *old_text = NULL;
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    g_auto(GStrv) entries = exists ? lines_read(path, error) : g_new0(char *, 1);
    if (!entries || (exists && !g_file_get_contents(path, &old_text, NULL, error)))
        return false;
    g_auto(GStrv) lines = split_lines(exists ? old_text : "");
    g_auto(GStrv) changes = split_lines(changes_text);
    g_autoptr(GString) text = edit(lines, entries, changes, adds);
    if (text->len > LINES_LIMIT_BYTES)
        return error_set(error, "%s would be over 16 MiB, the limit for a list; use globs", path);
    return g_file_set_contents(path, text->str, (gssize)text->len, error);
}

bool saved_list_change(const char *executable, ListKind kind, const char *text, bool adds,
                       GError **error)
{
    if (!g_utf8_validate(text, -1, NULL))
        return error_set(error, "the names are not UTF-8 text");
    g_autofree char *path = saved_list_path(executable, kind, error);
    if (!path)
        return false;
    /* Several viewers may be open, so each change holds the folder's lock. */
    g_autofree char *folder = g_path_get_dirname(path);
    int lock = g_mkdir_with_parents(folder, 0700) == 0 ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    if (lock < 0)
        return error_set(error, "cannot keep lists in %s: %s; check XDG_CONFIG_HOME", folder,
                         g_strerror(errno));
    flock(lock, LOCK_EX);
    bool is_written = rewrite(path, text, adds, error);
    close(lock);
    return is_written;
}
