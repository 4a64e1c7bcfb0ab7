#include "record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/user.h"
#include "store/trim.h"

char *output_default_path(const char *folder, const char *title_name)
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
    char *path = g_strconcat(stem, ".tks", NULL);
    for (int number = 2; g_file_test(path, G_FILE_TEST_EXISTS); number++) {
        g_free(path);
        path = g_strdup_printf("%s-%d.tks", stem, number);
    }
    return path;
}

static bool refuse(const Output *output, GError **error)
{
    return error_set(error, "cannot write %s: %s; name another file with -o", output->path,
                     g_strerror(errno));
}

bool output_open(Output *output, const char *path, GError **error)
{
    *output = (Output){.path = g_strdup(path), .target = realpath(path, NULL), .fd = -1};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return output->fd >= 0 || refuse(output, error);
    }
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT || !*path || g_str_has_suffix(path, "/"))
        return refuse(output, error);

    if (!output->target)
        output->target = strdup(path);
    g_autofree char *folder = g_path_get_dirname(output->target);
    output->draft = g_build_filename(folder, ".tickscope-XXXXXX", NULL);
    output->fd = g_mkstemp_full(output->draft, O_WRONLY | O_CLOEXEC, 0600);
    uid_t uid;
    gid_t gid;
    if (output->fd < 0 || (user_behind_sudo(&uid, &gid) && fchown(output->fd, uid, gid) != 0))
        return refuse(output, error);
    return true;
}

static void *let_go(void *fd)
{
    close(GPOINTER_TO_INT(fd));
    return NULL;
}

bool output_publish(Output *output, GError **error)
{
    if (!output->draft)
        return true;
    /* The rings would fill if this waited for the disk, as the last holder of a replaced file does,
     * and on ext4 a rename onto one. Not every file system can exchange. */
    int replaced_fd = open(output->target, O_PATH | O_CLOEXEC);
    bool exchanged =
        g_file_test(output->target, G_FILE_TEST_IS_REGULAR) &&
        renameat2(AT_FDCWD, output->draft, AT_FDCWD, output->target, RENAME_EXCHANGE) == 0;
    if (exchanged)
        unlink(output->draft);
    bool published =
        exchanged || rename(output->draft, output->target) == 0 || refuse(output, error);
    if (replaced_fd >= 0)
        g_thread_unref(g_thread_new("replace", let_go, GINT_TO_POINTER(replaced_fd)));
    if (published)
        g_clear_pointer(&output->draft, g_free);
    return published;
}

bool output_trim(Output *output, int64_t from_ns, int64_t to_ns, GError **error)
{
    if (!output->draft)
        return true;
    g_autoptr(Capture) whole = capture_open(output->draft, error);
    g_autofree char *path = g_strdup(output->path);
    output_close(output);
    return whole && output_open(output, path, error) &&
           capture_trim(whole, from_ns, to_ns, output->fd, error);
}

void output_close(Output *output)
{
    if (output->path && output->fd >= 0) {
        if (output->draft)
            unlink(output->draft);
        close(output->fd);
    }
    g_free(output->draft);
    free(output->target);
    g_free(output->path);
    *output = (Output){0};
}
