#include "symbols/binary/binary_set.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/duration.h"
#include "symbols/binary/elf_file.h"
#include "symbols/binary/loaded_image.h"
#include "symbols/jit/runtimes.h"

#define DELETED_SUFFIX " (deleted)"

struct BinarySet {
    GPtrArray *binaries;
    GHashTable *by_key;       /* a build id, or "INODE PATH", to the latest Binary that had it */
    GHashTable *not_binaries; /* the inodes of shared memory that has generated code */
    Binary *vdso;
    Binary *vdso_32_bit; /* NULL unless the set admits 32-bit files */
    bool tells_copies_apart;
};

/* Why a file could not be had, least telling first. */
typedef enum Failure {
    FAILURE_GONE,
    FAILURE_FORBIDDEN,
    FAILURE_REPLACED,
    FAILURE_FOREIGN,
    FAILURE_NO_DESCRIPTORS
} Failure;

static const char *const failure_texts[] = {
    [FAILURE_GONE] = "the file was deleted before it could be read; keep it while it runs",
    [FAILURE_FORBIDDEN] = "the file may not be read by this user; make it readable",
    [FAILURE_REPLACED] =
        "the file was replaced by another build (the build id or inode differs); restart the program",
    [FAILURE_FOREIGN] = "it is not an x86 ELF file, so it has neither names nor unwind rules",
    [FAILURE_NO_DESCRIPTORS] = "too many files were open to read it; raise \"ulimit -n\"",
};

BinarySet *binary_set_new(void)
{
    BinarySet *set = g_new0(BinarySet, 1);
    set->binaries = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
    set->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    set->not_binaries = g_hash_table_new(NULL, NULL);
    set->vdso = binary_open_vdso();
    return set;
}

void binary_set_admit_32_bit(BinarySet *set)
{
    set->vdso_32_bit = binary_new_unread(VDSO_PATH, "", NULL);
    g_ptr_array_add(set->binaries, set->vdso_32_bit);
}

void binary_set_tell_copies_apart(BinarySet *set)
{
    set->tells_copies_apart = true;
}

void binary_set_free(BinarySet *set)
{
    if (!set)
        return;
    g_ptr_array_unref(set->binaries);
    g_hash_table_unref(set->by_key);
    g_hash_table_unref(set->not_binaries);
    binary_free(set->vdso);
    g_free(set);
}

static Binary *find_intact(BinarySet *set, const char *key)
{
    Binary *binary = g_hash_table_lookup(set->by_key, key);
    return binary && binary_is_intact(binary) ? binary : NULL;
}

static int64_t timespec_ns(struct timespec time)
{
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

/* An inode's number is reused as soon as it is free, so the file must be older than the mapping
 * too. Either time alone misleads: unlinking sets ctime, and mtime can lie in the future. */
static bool is_mapped_inode(const struct stat *status, const MappedFile *file)
{
    int64_t mapped_ns = g_get_real_time() * MICROSECOND_NS - (clock_now_ns() - file->time_ns);
    return status->st_ino == file->inode &&
           MIN(timespec_ns(status->st_mtim), timespec_ns(status->st_ctim)) <= mapped_ns;
}

/* A file that is copied over keeps its inode. */
static char *key_of(const BinarySet *set, const Binary *binary)
{
    const struct stat *status = &binary->status;
    return *binary->build_id && !set->tells_copies_apart
               ? g_strdup(binary->build_id)
               : g_strdup_printf("%jx:%jx:%jx:%" PRIx64, (uintmax_t)status->st_dev,
                                 (uintmax_t)status->st_ino, (uintmax_t)status->st_size,
                                 timespec_ns(status->st_mtim));
}

/* Takes `fd`. Returns the Binary if that is the mapped file, and else may raise `failure`. */
static Binary *adopt(BinarySet *set, int fd, const MappedFile *file, const char *path,
                     Failure *failure)
{
    struct stat status;
    if (!*file->build_id && (fstat(fd, &status) != 0 || !is_mapped_inode(&status, file))) {
        close(fd);
        *failure = MAX(*failure, FAILURE_REPLACED);
        return NULL;
    }
    g_autoptr(Binary) binary = binary_new(fd, path, set->vdso_32_bit != NULL);
    if (!binary || (*file->build_id && !g_str_equal(binary->build_id, file->build_id))) {
        *failure = MAX(*failure, binary ? FAILURE_REPLACED : FAILURE_FOREIGN);
        return NULL;
    }

    g_autofree char *key = key_of(set, binary);
    Binary *known = find_intact(set, key);
    if (known)
        return known;
    g_hash_table_insert(set->by_key, g_steal_pointer(&key), binary);
    g_ptr_array_add(set->binaries, binary);
    return g_steal_pointer(&binary);
}

/* Tries /proc's map_files and exe, which reach a deleted file; then the process's root, for a
 * container; and then the plain path, for a process that has exited. */
static Binary *open_mapped(BinarySet *set, pid_t pid, const MappedFile *file, const char *path,
                           Failure *failure)
{
    g_autofree char *mapping = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                                               file->range.start, file->range.end);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *program_path = g_file_read_link(program, NULL);
    g_autofree char *under_root = g_strdup_printf("/proc/%d/root%s", pid, path);
    bool is_program = program_path && g_str_has_prefix(program_path, path);
    const char *ways[] = {mapping, is_program ? program : NULL, under_root, path};

    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        if (!ways[i])
            continue;
        int fd = regular_file_open(ways[i]);
        if (fd < 0 && errno == EMFILE)
            *failure = FAILURE_NO_DESCRIPTORS;
        else if (fd < 0 && errno == EACCES && ways[i] == path)
            *failure = MAX(*failure, FAILURE_FORBIDDEN);
        Binary *binary = fd < 0 ? NULL : adopt(set, fd, file, path, failure);
        if (binary)
            return binary;
    }
    return NULL;
}

/* A memfd, or any deleted file, can be had while the process has a descriptor of it. */
static Binary *open_by_descriptor(BinarySet *set, pid_t pid, const MappedFile *file,
                                  const char *path)
{
    g_autofree char *folder_path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) folder = g_dir_open(folder_path, 0, NULL);
    Binary *binary = NULL;
    for (const char *name; !binary && folder && (name = g_dir_read_name(folder));) {
        g_autofree char *link = g_build_filename(folder_path, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        int fd = target && g_str_has_prefix(target, path) ? regular_file_open(link) : -1;
        binary = fd < 0 ? NULL : adopt(set, fd, file, path, &(Failure){FAILURE_GONE});
    }
    return binary;
}

/* Memory may have been patched, so only a set for names takes it for the file. */
static Binary *copy_from_memory(BinarySet *set, pid_t pid, const MappedFile *file, const char *path)
{
    g_autoptr(Binary) binary = set->vdso_32_bit ? loaded_image_copy(pid, file, path) : NULL;
    if (!binary || (*file->build_id && !g_str_equal(binary->build_id, file->build_id)))
        return NULL;
    g_ptr_array_add(set->binaries, binary);
    return g_steal_pointer(&binary);
}

/* A 32-bit process has another vDSO than this one, so it is read from the first such process. */
static const Binary *open_32_bit_vdso(BinarySet *set, pid_t pid, const MappedFile *file)
{
    g_autoptr(Binary) copy =
        set->vdso_32_bit && set->vdso_32_bit->fd < 0 ? loaded_image_copy_vdso(pid, file) : NULL;
    if (copy && copy->is_32_bit)
        g_ptr_array_add(set->binaries, set->vdso_32_bit = g_steal_pointer(&copy));
    return set->vdso_32_bit;
}

static bool is_shared_memory(const char *path)
{
    return g_str_has_prefix(path, "/memfd:") || g_str_has_prefix(path, "/SYSV") ||
           g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/anon_hugepage");
}

static Binary *add_unread(BinarySet *set, const char *path, const char *build_id, Failure failure)
{
    bool curable = *build_id && failure != FAILURE_FOREIGN;
    g_autofree char *problem = g_strconcat(
        failure_texts[failure],
        curable ? ", or give a copy to \"tickscope symbols FILE --symbol-path DIR\"" : "", NULL);
    Binary *binary = binary_new_unread(path, build_id, problem);
    g_ptr_array_add(set->binaries, binary);
    return binary;
}

const Binary *binary_set_share(BinarySet *set, const Binary *binary)
{
    g_autofree char *key = key_of(set, binary);
    const Binary *known = g_hash_table_lookup(set->by_key, key);
    if (known)
        return known;
    int fd = binary_is_intact(binary) ? fcntl(binary->fd, F_DUPFD_CLOEXEC, 0) : -1;
    Binary *copy = fd < 0 ? NULL : binary_new(fd, binary->path, false);
    if (copy)
        g_ptr_array_add(set->binaries, copy);
    else
        copy = add_unread(set, binary->path, binary->build_id, FAILURE_REPLACED);
    g_hash_table_insert(set->by_key, g_steal_pointer(&key), copy);
    return copy;
}

const Binary *binary_set_open(BinarySet *set, pid_t pid, const MappedFile *file)
{
    if (g_str_equal(file->path, VDSO_PATH))
        return file->range.start > UINT32_MAX ? set->vdso : open_32_bit_vdso(set, pid, file);
    if (file->path[0] != '/' || g_str_equal(file->path, "//anon") || path_is_jitdump(file->path))
        return NULL;
    Binary *binary = find_intact(set, file->build_id);
    if (binary)
        return binary;

    g_autofree char *path = g_strdup(file->path);
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    Failure failure = FAILURE_GONE;
    bool is_memory = !*file->build_id && is_shared_memory(path);
    if (is_memory && g_hash_table_contains(set->not_binaries, GSIZE_TO_POINTER(file->inode)))
        return NULL;
    binary = open_mapped(set, pid, file, path, &failure);
    bool is_out_of_reach = failure == FAILURE_GONE || failure == FAILURE_REPLACED;
    if (!binary && is_out_of_reach)
        binary = open_by_descriptor(set, pid, file, path);

    /* While a file is held open its inode is not reused, so it can serve after it is deleted. */
    char *key = *file->build_id ? g_strconcat("unread ", file->build_id, NULL)
                                : g_strdup_printf("%" PRIu64 " %s", file->inode, path);
    Binary *earlier = g_hash_table_lookup(set->by_key, key);
    if (!binary && earlier && (earlier->fd < 0 || binary_is_intact(earlier)))
        binary = earlier;
    if (!binary && is_out_of_reach)
        binary = copy_from_memory(set, pid, file, path);
    if (!binary && is_memory) {
        g_hash_table_add(set->not_binaries, GSIZE_TO_POINTER(file->inode));
        g_free(key);
        return NULL;
    }
    if (!binary)
        binary = add_unread(set, path, file->build_id, failure);
    g_hash_table_insert(set->by_key, key, binary);
    return binary;
}
