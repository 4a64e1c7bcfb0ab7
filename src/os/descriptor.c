#include "os/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif

static bool is_memfd(int fd)
{
    struct stat status;
    struct statfs file_system;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 0 &&
           fstatfs(fd, &file_system) == 0 && file_system.f_type == TMPFS_MAGIC;
}

int descriptor_copy(pid_t tid, int their_fd)
{
    int pidfd = pidfd_open(tid, 0);
    if (pidfd < 0)
        pidfd = pidfd_open(tid, PIDFD_THREAD);
    if (pidfd < 0)
        return -errno;
    int fd = pidfd_getfd(pidfd, their_fd, 0);
    int result = fd < 0 ? -errno : fd;
    close(pidfd);
    return result;
}

/* Docker forbids pidfd_getfd, and before Linux 6.9 only a main thread has a pidfd. Opening through
 * /proc uses the recorder's rights, so it is done only for a memfd of the recorder's own user that
 * a thread of that same user holds. */
static int reopen_own_users_memfd(pid_t tid, int their_fd, int failure)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", tid, their_fd);
    int place = open(link, O_PATH | O_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", place);
    struct stat of_link;
    struct stat of_file;
    bool is_own = lstat(link, &of_link) == 0 && of_link.st_uid == geteuid() &&
                  of_link.st_mode & S_IWUSR && fstat(place, &of_file) == 0 &&
                  of_file.st_uid == geteuid() && is_memfd(place);
    int fd = is_own ? open(path, O_RDWR | O_CLOEXEC) : -1;
    close(place);
    return fd < 0 ? failure : fd;
}

int descriptor_take_memfd(pid_t tid, int their_fd)
{
    int fd = descriptor_copy(tid, their_fd);
    if (fd < 0)
        return reopen_own_users_memfd(tid, their_fd, fd);
    if (is_memfd(fd) && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR)
        return fd;
    close(fd);
    return -EBADF;
}
