#include "record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "os/user.h"
#include "store/write/trim.h"

char *output_default_path(const char *folder, const char *title_name, const char *extension)
{
    g_autofree char *name = g_path_get_basename(title_name);
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+-._", '_');
    /* Such a file would be hidden, or taken for an option. */
    if (name[0] == '.' || name[0] == '-')
        name[0] = '_';
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *stem =
        g_strdup_printf("%s%s%.200s-%s", folder ? folder : "", folder ? "/" : "", name, time);
    char *path = g_strconcat(stem, extension, NULL);
    for (int number = 2; g_file_test(path, G_FILE_TEST_EXISTS); number++) {
        g_free(path);
        path = g_strdup_printf("%s-%d%s", stem, number, extension);
    }
    return path;
}

char *output_numbered_path(const char *path, int number)
{
    int stem_length = strlen(path) - (g_str_has_suffix(path, ".tks") ? strlen(".tks") : 0);
    return g_strdup_printf("%.*s-%d%s", stem_length, path, number, path + stem_length);
}

static bool refuse(const Output *output, GError **error)
{
    return error_set(error, "cannot write %s: %s; name another file with -o", output->path,
                     g_strerror(errno));
}

static int64_t change_time_ns(const struct stat *status)
{
    return status->st_ctim.tv_sec * SECOND_NS + status->st_ctim.tv_nsec;
}

/* A Writer holds this lock on its capture. If no other process has it, `fd` takes it. */
static bool is_locked_by_another(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool output_check_unused(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_used = is_locked_by_another(fd);
    close(fd);
    return !is_used ||
           error_set(error,
                     "cannot write %s: another process is writing it; name another file "
                     "with -o",
                     path);
}

static bool open_draft(Output *output)
{
    g_autofree char *folder = g_path_get_dirname(output->target);
    output->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (output->fd < 0 && errno == EOPNOTSUPP) { /* as on NFS and FAT */
        output->hidden_path = g_build_filename(folder, ".tickscope-XXXXXX", NULL);
        output->fd = g_mkstemp_full(output->hidden_path, O_RDWR | O_CLOEXEC, 0600);
    }
    struct stat status;
    if (output->fd < 0 || fstat(output->fd, &status) != 0)
        return false;
    output->is_draft = true;
    output->opened_ns = change_time_ns(&status);
    uid_t uid;
    gid_t gid;
    return !user_behind_sudo(&uid, &gid) || fchown(output->fd, uid, gid) == 0;
}

/* Whether another user has put the file in a folder that all may write, such as /tmp. */
static bool is_planted(const char *path, const struct stat *file)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat status;
    return stat(folder, &status) == 0 && status.st_mode & S_IWOTH && file->st_uid != geteuid() &&
           file->st_uid != status.st_uid;
}

bool output_open(Output *output, const char *path, GError **error)
{
    *output = (Output){.path = g_strdup(path),
                       .target = realpath(path, NULL),
                       .published_path = g_strdup(path),
                       .fd = -1};
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && is_planted(path, &status))
        return error_set(error,
                         "cannot write %s: it is another user's link or pipe; name another "
                         "file with -o",
                         path);
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return output->fd >= 0 || refuse(output, error);
    }
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT || !*path || g_str_has_suffix(path, "/"))
        return refuse(output, error);

    if (!output->target)
        output->target = strdup(path);
    return open_draft(output) || refuse(output, error);
}

/* A path that opens the file, whether or not it has a name. */
static char *output_descriptor_path(const Output *output)
{
    return g_strdup_printf("/proc/self/fd/%d", output->fd);
}

/* Gives the draft a name, or fails with EEXIST if a file has that name. */
static bool name_draft(Output *output, const char *path)
{
    if (!output->hidden_path) {
        g_autofree char *draft = output_descriptor_path(output);
        return linkat(AT_FDCWD, draft, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
    }
    if (renameat2(AT_FDCWD, output->hidden_path, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS takes no flags for a rename, and FAT has no links. */
    return errno == EINVAL && link(output->hidden_path, path) == 0 &&
           unlink(output->hidden_path) == 0;
}

/* The lock keeps two processes from replacing the same old file, and so each other's. */
static bool may_replace(const Output *output, int old_fd)
{
    struct stat status;
    return !is_locked_by_another(old_fd) && lstat(output->target, &status) == 0 &&
           change_time_ns(&status) <= output->opened_ns;
}

static bool replace_target(Output *output)
{
    g_autofree char *folder = g_path_get_dirname(output->target);
    while (!output->hidden_path) {
        g_autofree char *path = g_strdup_printf("%s/.tickscope-%08x", folder, g_random_int());
        if (name_draft(output, path))
            output->hidden_path = g_steal_pointer(&path);
        else if (errno != EEXIST)
            return false;
    }
    /* The rings would fill if this waited for the disk, as on ext4 a rename onto a file does. Not
     * every file system can exchange. */
    if (!g_file_test(output->target, G_FILE_TEST_IS_REGULAR) ||
        renameat2(AT_FDCWD, output->hidden_path, AT_FDCWD, output->target, RENAME_EXCHANGE) != 0)
        return rename(output->hidden_path, output->target) == 0;
    unlink(output->hidden_path);
    return true;
}

static bool take_numbered_name(Output *output)
{
    for (int number = 2;; number++) {
        g_free(output->published_path);
        output->published_path = output_numbered_path(output->target, number);
        if (name_draft(output, output->published_path))
            break;
        if (errno != EEXIST)
            return false;
    }
    say("%s was written by another process meanwhile, so this file is %s", output->path,
        output->published_path);
    return true;
}

static void *let_go(void *fd)
{
    close(GPOINTER_TO_INT(fd));
    return NULL;
}

bool output_publish(Output *output, GError **error)
{
    if (!output->is_draft)
        return true;
    if (!name_draft(output, output->target)) {
        if (errno != EEXIST)
            return refuse(output, error);
        int old_fd = open(output->target, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        bool published =
            (may_replace(output, old_fd) ? replace_target(output) : take_numbered_name(output)) ||
            refuse(output, error);
        /* The last holder of a replaced file waits for the disk. */
        if (old_fd >= 0)
            g_thread_unref(g_thread_new("replace", let_go, GINT_TO_POINTER(old_fd)));
        if (!published)
            return false;
    }
    output->is_draft = false;
    g_clear_pointer(&output->hidden_path, g_free);
    return true;
}

bool output_trim(Output *output, int64_t from_ns, int64_t to_ns, GError **error)
{
    struct stat status;
    if (fstat(output->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    g_autofree char *path = output_descriptor_path(output);
    g_autoptr(Capture) whole = capture_open(path, error);
    g_auto(Output) trimmed = {0};
    if (!whole || !output_open(&trimmed, output->published_path, error) ||
        !capture_trim(whole, from_ns, to_ns, trimmed.fd, error))
        return false;
    trimmed.opened_ns = output->is_draft ? output->opened_ns : change_time_ns(&status);
    if (!output_publish(&trimmed, error))
        return false;
    Output untrimmed = *output;
    *output = trimmed;
    trimmed = untrimmed;
    return true;
}

void output_withdraw(const Output *output)
{
    struct stat own, named;
    g_autofree char *path = realpath(output->published_path, NULL);
    if (path && fstat(output->fd, &own) == 0 && S_ISREG(own.st_mode) && stat(path, &named) == 0 &&
        own.st_dev == named.st_dev && own.st_ino == named.st_ino)
        unlink(path);
}

void output_close(Output *output)
{
    if (output->path && output->fd >= 0) {
        if (output->hidden_path)
            unlink(output->hidden_path);
        close(output->fd);
    }
    g_free(output->hidden_path);
    g_free(output->published_path);
    free(output->target);
    g_free(output->path);
    *output = (Output){0};
}
