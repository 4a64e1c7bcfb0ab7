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

#define PARENT_PATIENCE_MS 1000

/* What a parent between the recorder and the title reports. Its first report has the child that it
 * has forked, or -1 and an errno. In a later one, -1 says that no child is left. */
typedef struct ExitReport {
    pid_t pid;
    int raw_status;
} ExitReport;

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

bool launch_explain_fork(GError **error)
{
    return error_set(error, "cannot start a process: %s; raise \"ulimit -u\" or \"ulimit -n\"",
                     g_strerror(errno));
}

bool launch_hold(Launch *launch, char **command, char **environment, GError **error)
{
    int ends[2];
    *launch = (Launch){.title_status = -1};
    bool has_children = waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (launch->pid = fork()) < 0) {
        launch->pid = 0;
        return launch_explain_fork(error);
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

static bool send_report(int exits_fd, pid_t pid, int raw_status)
{
    return send(exits_fd, &(ExitReport){pid, raw_status}, sizeof(ExitReport),
                MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

bool launch_hold_under(Launch *launch, ParentMain *parent_main, void *context, char **command,
                       char **environment, GError **error)
{
    int ends[2], exits[2];
    pid_t parent_pid;
    *launch = (Launch){.title_status = -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, exits) != 0 ||
        (parent_pid = fork()) < 0)
        return launch_explain_fork(error);
    /* The tree comes to the recorder if the parent is killed. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    close(ends[parent_pid == 0 ? 0 : 1]);
    close(exits[parent_pid == 0 ? 0 : 1]);
    if (parent_pid == 0) {
        pid_t pid = fork();
        if (pid == 0)
            run_child(ends[1], command, environment);
        send_report(exits[1], pid, errno);
        close(ends[1]);
        parent_main(context, exits[1]);
        _exit(0);
    }
    ExitReport first = {-1, ESRCH};
    TEMP_FAILURE_RETRY(recv(exits[0], &first, sizeof first, 0));
    errno = first.raw_status;
    if (first.pid < 0)
        return launch_explain_fork(error);
    launch->pid = first.pid;
    launch->channel = ends[0];
    launch->adopter_pid = launch->parent_pid = parent_pid;
    launch->exits_fd = exits[0];
    return true;
}

void launch_await_child(pid_t pid)
{
    int fd = pidfd_open(pid, 0);
    if (fd < 0)
        return;
    poll(&(struct pollfd){fd, POLLIN, 0}, 1, PARENT_PATIENCE_MS);
    close(fd);
    waitpid(pid, NULL, WNOHANG);
}

void launch_abandon(Launch *launch)
{
    close(launch->channel);
    if (!launch->parent_pid)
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

/* As waitpid for any child, but it collects none, and leaves a stop for the thread that traces. */
static ExitReport find_exit(void)
{
    siginfo_t report = {0};
    if (waitid(P_ALL, 0, &report, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD) != 0)
        return (ExitReport){-1, 0};
    return (ExitReport){report.si_code == CLD_TRAPPED ? 0 : report.si_pid,
                        report.si_code == CLD_EXITED ? W_EXITCODE(report.si_status, 0)
                                                     : report.si_status};
}

/* A child is reported before it is collected, so that its status can always be learnt. */
void launch_relay_exits(int exits_fd)
{
    static bool has_told_end;
    for (ExitReport next; !has_told_end && (next = find_exit()).pid &&
                          send_report(exits_fd, next.pid, next.raw_status);) {
        has_told_end = next.pid < 0;
        if (!has_told_end)
            waitpid(next.pid, NULL, WNOHANG);
    }
}

static void note_exit(Launch *launch, const ExitReport *report)
{
    int raw = report->raw_status;
    int status = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    if (report->pid == launch->title_pid) {
        launch->title_status = status;
        launch->title_signal = WIFSIGNALED(raw) ? WTERMSIG(raw) : 0;
    }
    if (report->pid == launch->pid && !launch->exited) {
        launch->exited = true;
        launch->status = status;
    }
}

/* Returns false if the parent reports no more. */
static bool take_reports(Launch *launch)
{
    ExitReport report;
    ssize_t count;
    while ((count = recv(launch->exits_fd, &report, sizeof report, MSG_DONTWAIT)) > 0) {
        launch->is_tree_gone = report.pid < 0;
        note_exit(launch, &report);
    }
    return count < 0 && errno == EAGAIN;
}

bool launch_reap(Launch *launch)
{
    if (launch->parent_pid && take_reports(launch))
        return !launch->is_tree_gone;
    if (launch->parent_pid) {
        close(launch->exits_fd);
        launch_await_child(launch->parent_pid);
        launch->parent_pid = launch->adopter_pid = 0;
    }
    ExitReport next;
    while ((next = find_exit()).pid > 0 && waitpid(next.pid, NULL, WNOHANG) > 0)
        note_exit(launch, &next);
    return launch->adopter_pid ? next.pid >= 0 : !launch->exited;
}

void launch_finish(Launch *launch)
{
    if (launch->parent_pid) {
        shutdown(launch->exits_fd, SHUT_WR);
        poll(&(struct pollfd){launch->exits_fd, POLLRDHUP, 0}, 1, PARENT_PATIENCE_MS);
    }
    launch_reap(launch);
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
