#include "record/file_io/paths.h"

typedef struct KnownPath {
    uint64_t key;
    char *text; /* a GRefString */
} KnownPath;

/* A core may use a slot's path just after another core has replaced it, so the last two are kept.
 */
struct FilePaths {
    KnownPath slots[KERNEL_PATH_SLOTS][2];
};

FilePaths *file_paths_new(void)
{
    return g_new0(FilePaths, 1);
}

void file_paths_free(FilePaths *paths)
{
    for (size_t slot = 0; slot < KERNEL_PATH_SLOTS; slot++) {
        for (int age = 0; age < 2; age++)
            g_clear_pointer(&paths->slots[slot][age].text, g_ref_string_release);
    }
    g_free(paths);
}

/* ".." stays, since what it leads to depends on links. */
static void append_names(GString *text, const char *names)
{
    for (size_t length; *names; names += length + (names[length] == '/')) {
        length = strcspn(names, "/");
        if (length > 1 || (length == 1 && *names != '.'))
            g_string_append_len(g_string_append_c(text, '/'), names, length);
    }
}

void file_paths_add(FilePaths *paths, const struct KernelPath *path, size_t size_bytes)
{
    g_autoptr(GString) text = g_string_new(path->record.detail ? "" : "...");
    const char *names = (const char *)(path + 1);
    for (size_t end = size_bytes - sizeof *path; end > 0;) {
        const char *before = memrchr(names, 0, end - 1);
        end = before ? (size_t)(before + 1 - names) : 0;
        append_names(text, names + end);
    }
    KnownPath *slot = paths->slots[kernel_path_slot(path->key)];
    g_clear_pointer(&slot[1].text, g_ref_string_release);
    slot[1] = slot[0];
    slot[0] = (KnownPath){path->key, g_ref_string_new(text->len ? text->str : "/")};
}

void file_paths_name(FilePaths *paths, uint64_t key, FileIoRow *row)
{
    const KnownPath *known = paths->slots[kernel_path_slot(key)];
    known += known->key != key;
    file_paths_release(row);
    row->path = key && known->key == key ? g_ref_string_acquire(known->text) : NULL;
    row->flags |= key & KERNEL_PATH_DELETED ? FILE_IO_DELETED : 0;
}

void file_paths_release(FileIoRow *row)
{
    if (row->path)
        g_ref_string_release((char *)row->path);
    row->path = NULL;
}
