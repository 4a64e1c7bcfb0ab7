#include "record/launch.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "record/procfs.h"

#define KILL_GRACE_NS (2 * SECOND_NS)
#define KILL_POLL_US 10000

G_GNUC_NORETURN static void run_child(int channel, char **command, char **environment)
{
    char go;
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

    /* Orphans come here, and so stay recognisable as the title's descendants. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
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

bool launch_reap(Launch *launch)
{
    int raw;
    pid_t pid;
    while ((pid = waitpid(-1, &raw, WNOHANG)) > 0) {
        int status = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
        if (pid == launch->title_pid)
            launch->title_status = status;
        if (pid == launch->pid && !launch->exited) {
            launch->exited = true;
            launch->status = status;
        }
    }
    return pid == 0;
}

static void signal_tree(int signal_number)
{
    g_autoptr(GArray) pids = procfs_tree(0, getpid());
    for (size_t i = 0; i < pids->len; i++)
        kill(g_array_index(pids, pid_t, i), signal_number);
}

void launch_kill(Launch *launch)
{
    signal_tree(SIGTERM);
    int64_t deadline_ns = clock_now_ns() + KILL_GRACE_NS;
    while (launch_reap(launch) && clock_now_ns() < deadline_ns + KILL_GRACE_NS) {
        if (clock_now_ns() > deadline_ns)
            signal_tree(SIGKILL);
        g_usleep(KILL_POLL_US);
    }
}

int launch_status(const Launch *launch)
{
    return launch->title_status >= 0 ? launch->title_status : launch->status;
}
