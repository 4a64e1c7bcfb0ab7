#include "record/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "os/file_limit.h"
#include "os/procfs.h"

#define KILL_GRACE_NS (2 * SECOND_NS)

G_GNUC_NORETURN static void run_child(int channel, char **command, char **environment)
{
    char go;
    file_limit_restore();
    if (read(channel, &go, 1) == 1) {
        execvpe(command[0], command, environment);
        int failure = errno;
        send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_FOUND);
}

bool launch_hold(Launch *launch, char **command, char **environment, GError **error)
{
    int ends[2];
    *launch = (Launch){.title_status = -1};
    bool has_children = waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (launch->pid = fork()) < 0) {
        launch->pid = 0;
        return error_set(error, "cannot start a process: %s; raise \"ulimit -u\" or \"ulimit -n\"",
                         g_strerror(errno));
    }
    close(ends[launch->pid == 0 ? 0 : 1]);
    if (launch->pid == 0)
        run_child(ends[1], command, environment);
    launch->channel = ends[0];

    /* Orphans come here, and so stay recognisable as the title's descendants; unless this process
     * has inherited children from a shell, which they could not be told from. */
    if (!has_children && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0)
        launch->adopter_pid = getpid();
    return true;
}

void launch_abandon(Launch *launch)
{
    close(launch->channel);
    waitpid(launch->pid, NULL, 0);
    launch->pid = 0;
}

int launch_release(Launch *launch, const char *program, GError **error)
{
    int failure = 0;
    send(launch->channel, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(launch->channel, &failure, sizeof failure)) != sizeof failure) {
        close(launch->channel);
        return 0;
    }
    launch_abandon(launch);
    const char *cure = failure != ENOENT ? "check that it is a program, and that you may execute it"
                       : g_file_test(program, G_FILE_TEST_EXISTS) && strchr(program, '/')
                           ? "check its interpreter or its loader"
                       : strchr(program, '/') ? "check the path"
                                              : "it is not on PATH, so give its path, as in ./game";
    error_set(error, "cannot run %s: %s; %s", program, g_strerror(failure), cure);
    return failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

/* As waitpid for any child, but it leaves a stop for the thread that traces that child. */
static pid_t collect_exit(int *raw)
{
    siginfo_t report = {0};
    if (waitid(P_ALL, 0, &report, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD) != 0)
        return -1;
    return !report.si_pid || report.si_code == CLD_TRAPPED ? 0
                                                           : waitpid(report.si_pid, raw, WNOHANG);
}

bool launch_reap(Launch *launch)
{
    int raw;
    pid_t pid;
    while ((pid = collect_exit(&raw)) > 0) {
        int status = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
        if (pid == launch->title_pid) {
            launch->title_status = status;
            launch->title_signal = WIFSIGNALED(raw) ? WTERMSIG(raw) : 0;
        }
        if (pid == launch->pid && !launch->exited) {
            launch->exited = true;
            launch->status = status;
        }
    }
    return launch->adopter_pid ? pid == 0 : !launch->exited;
}

/* Signals the processes in `pidfds` and those now in the tree, and gives them a while to exit. */
static void end_tree(Launch *launch, GArray *pidfds, int signal_number)
{
    g_autoptr(GArray) pids = procfs_tree(launch->exited ? 0 : launch->pid, launch->adopter_pid);
    FOR_EACH (pid_t, pid, pids)
        g_array_append_vals(pidfds, &(int){pidfd_open(*pid, 0)}, 1);
    FOR_EACH (int, fd, pidfds)
        pidfd_send_signal(*fd, signal_number, NULL, 0);

    int64_t deadline_ns = clock_now_ns() + KILL_GRACE_NS;
    for (size_t i = 0; i < pidfds->len; i++) {
        struct pollfd end = {g_array_index(pidfds, int, i), POLLIN, 0};
        if (end.fd >= 0)
            poll(&end, 1, MAX(deadline_ns - clock_now_ns(), 0) / MILLISECOND_NS);
    }
    launch_reap(launch);
}

void launch_kill(Launch *launch)
{
    g_autoptr(GArray) pidfds = g_array_new(FALSE, FALSE, sizeof(int));
    end_tree(launch, pidfds, SIGTERM);
    end_tree(launch, pidfds, SIGKILL);
    FOR_EACH (int, fd, pidfds)
        close(*fd);
}

int launch_status(const Launch *launch)
{
    return launch->title_status >= 0 ? launch->title_status : launch->status;
}
