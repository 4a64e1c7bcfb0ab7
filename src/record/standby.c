#include "record/standby.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/duration.h"
#include "os/procfs.h"

#define RENEWAL_NS (500 * MILLISECOND_NS)

/* Another thread of the recorder may have held a lock when the copy was made. */
#define TASK_LIMIT_S 60

/* The kernel's programs, the title's streams and the sockets must end with the recorder. */
static void keep_only_files(int lifeline_fd)
{
    for (int fd = 0, end_fd = (int)thread_status(getpid(), "FDSize"); fd < end_fd; fd++) {
        struct stat status;
        if (fd != lifeline_fd && fstat(fd, &status) == 0 && !S_ISREG(status.st_mode))
            close(fd);
    }
}

G_GNUC_NORETURN static void stand_by(const Standby *standby, int lifeline_fd, Writer *writer,
                                     StandbyTask *task, void *context)
{
    setsid(); /* out of reach of a signal to the recorder's group */
    prctl(PR_SET_NAME, "tickscope-copy");
    keep_only_files(lifeline_fd);
    TEMP_FAILURE_RETRY(read(lifeline_fd, &(char){0}, 1));
    (void)signal(SIGALRM, SIG_DFL);
    alarm(TASK_LIMIT_S);
    if (*standby->on_duty == getpid() && writer_take_over(writer)) {
        task(context);
        writer_checkpoint(writer, NULL);
    }
    _exit(0);
}

static void reap(Standby *standby)
{
    if (standby->dismissed_pid)
        TEMP_FAILURE_RETRY(waitpid(standby->dismissed_pid, NULL, __WCLONE));
    standby->dismissed_pid = 0;
}

static void send_away(Standby *standby)
{
    if (!standby->pid)
        return;
    kill(standby->pid, SIGKILL);
    close(standby->lifeline_fd);
    standby->dismissed_pid = standby->pid;
    standby->pid = 0;
}

void standby_renew(Standby *standby, Writer *writer, StandbyTask *task, void *context)
{
    int ends[2];
    if (clock_now_ns() < standby->renewal_ns)
        return;
    void *shared = standby->on_duty ? (void *)standby->on_duty
                                    : mmap(NULL, sizeof(pid_t), PROT_READ | PROT_WRITE,
                                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return;
    standby->on_duty = shared;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    reap(standby);
    writer_settle(writer);
    /* Without an exit signal, the copy is not taken for an orphan of the title's tree. */
    pid_t pid = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
    if (pid == 0)
        stand_by(standby, ends[0], writer, task, context);
    *standby->on_duty = pid;
    close(ends[0]);
    send_away(standby);
    standby->renewal_ns = clock_now_ns() + RENEWAL_NS;
    if (pid < 0) {
        close(ends[1]);
        return;
    }
    standby->pid = pid;
    standby->lifeline_fd = ends[1];
}

void standby_dismiss(Standby *standby)
{
    reap(standby);
    send_away(standby);
    reap(standby);
    standby->renewal_ns = 0;
    if (standby->on_duty)
        munmap((void *)standby->on_duty, sizeof(pid_t));
    standby->on_duty = NULL;
}
