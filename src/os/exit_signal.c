#include "os/exit_signal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "os/procfs.h"

/* The first version of struct pidfd_info, which older headers lack. */
typedef struct PidfdInfo {
    uint64_t mask;
    uint64_t cgroup_id;
    uint32_t ids[11];
    int32_t exit_code;
} PidfdInfo;

#define GET_PIDFD_INFO _IOWR(0xff, 11, PidfdInfo)
#define INFO_HAS_EXIT 8

int exit_signal_of(int pidfd, pid_t pid)
{
    if (poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, 0) <= 0)
        return 0;
    /* /proc tells until the parent collects the zombie, and the pidfd from then on. */
    ProcStat stat;
    int status = procfs_stat(pid, 0, &stat) ? stat.exit_status : -1;
    bool is_zombie = pidfd_send_signal(pidfd, 0, NULL, 0) == 0;
    if (!is_zombie || status < 0) {
        PidfdInfo info = {.mask = INFO_HAS_EXIT};
        bool is_known = ioctl(pidfd, GET_PIDFD_INFO, &info) == 0 && info.mask & INFO_HAS_EXIT;
        status = is_known ? info.exit_code : 0;
    }
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

char *exit_signal_name(int number)
{
    return sigabbrev_np(number)
               ? g_strdup_printf("SIG%s (%s)", sigabbrev_np(number), sigdescr_np(number))
               : g_strdup_printf("signal %d", number);
}
