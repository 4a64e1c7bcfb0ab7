#include "symbols/scripts/sources.h"

#include <unistd.h>

#include "base/each.h"
#include "symbols/binary/elf_file.h"

#define FILE_LIMIT_BYTES (8 << 20)
#define CACHE_LIMIT_BYTES (8 << 20)
#define FOLDER_LIMIT 16

struct ScriptSources {
    GPtrArray *folders;
    GHashTable *files; /* their lines, by path */
    size_t cached_bytes;
};

static void add_folder(ScriptSources *sources, const char *path, const char *relative_to)
{
    g_autofree char *full = g_canonicalize_filename(path, relative_to);
    if (sources->folders->len < FOLDER_LIMIT && g_utf8_validate(full, -1, NULL) &&
        g_file_test(full, G_FILE_TEST_IS_DIR))
        g_ptr_array_add(sources->folders, g_steal_pointer(&full));
}

static char *read_proc_link(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return g_file_read_link(path, NULL);
}

ScriptSources *script_sources_new(pid_t pid)
{
    ScriptSources *sources = g_new0(ScriptSources, 1);
    sources->folders = g_ptr_array_new_with_free_func(g_free);
    sources->files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autofree char *directory = read_proc_link(pid, "cwd");
    g_autofree char *program = read_proc_link(pid, "exe");
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autofree char *words = NULL;
    size_t size_bytes;
    if (!directory || !program || !g_path_is_absolute(directory) ||
        !g_file_get_contents(path, &words, &size_bytes, NULL))
        return sources;
    g_autofree char *beside = g_path_get_dirname(program);
    add_folder(sources, directory, "/");
    add_folder(sources, beside, "/");
    for (const char *word = words; word < words + size_bytes; word += strlen(word) + 1)
        add_folder(sources, word, directory);
    return sources;
}

void script_sources_free(ScriptSources *sources)
{
    g_ptr_array_unref(sources->folders);
    g_hash_table_unref(sources->files);
    g_free(sources);
}

char *script_sources_locate(ScriptSources *sources, const char *file)
{
    g_autofree char *found = NULL;
    if (g_path_is_absolute(file))
        return g_strdup(file);
    FOR_EACH_POINTER (const char, folder, sources->folders) {
        g_autofree char *path = g_canonicalize_filename(file, folder);
        if (g_strcmp0(path, found) == 0 || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        if (found)
            return g_strdup(file);
        found = g_steal_pointer(&path);
    }
    return g_strdup(found ? found : file);
}

GPtrArray *script_source_split(const char *text, size_t size_bytes)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    const char *end = text + size_bytes;
    if (size_bytes >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    while (text < end) {
        const char *at = text;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        g_ptr_array_add(lines, g_strndup(text, at - text));
        if (at == end)
            break;
        text = at + 1 + (at + 1 < end && at[0] + at[1] == '\n' + '\r');
    }
    return lines;
}

const GPtrArray *script_sources_lines(ScriptSources *sources, const char *path)
{
    GPtrArray *lines = g_hash_table_lookup(sources->files, path);
    int fd = lines || !g_path_is_absolute(path) ? -1 : regular_file_open(path);
    if (fd < 0)
        return lines;
    off_t size_bytes = lseek(fd, 0, SEEK_END);
    g_autofree char *text =
        size_bytes > 0 && size_bytes <= FILE_LIMIT_BYTES ? g_malloc(size_bytes) : NULL;
    bool is_read = text && pread(fd, text, size_bytes, 0) == size_bytes;
    close(fd);
    if (!is_read)
        return NULL;
    if ((sources->cached_bytes += size_bytes) > CACHE_LIMIT_BYTES) {
        g_hash_table_remove_all(sources->files);
        sources->cached_bytes = size_bytes;
    }
    lines = script_source_split(text, size_bytes);
    g_hash_table_insert(sources->files, g_strdup(path), lines);
    return lines;
}
