#include "record/live/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/procfs.h"
#include "record/live/save.h"

static bool is_needed(const Keeper *keeper, const RecordOptions *options, int fd)
{
    bool needed = fd == STDERR_FILENO || fd == options->feed_fd;
    for (int part = 0; part < RING_PART_COUNT; part++)
        needed |= fd == shared_queue_fd(keeper->ring.parts[part]);
    return needed;
}

/* The kernel's programs, the title's streams and the controller's socket must end with the
 * recorder. */
static void close_other_descriptors(const Keeper *keeper, const RecordOptions *options, int wake_fd)
{
    int last_fd = MAX(wake_fd, options->feed_fd);
    for (int part = 0; part < RING_PART_COUNT; part++)
        last_fd = MAX(last_fd, shared_queue_fd(keeper->ring.parts[part]));
    for (int fd = 0; fd < last_fd; fd++) {
        if (fd != wake_fd && !is_needed(keeper, options, fd))
            close(fd);
    }
    closefrom(last_fd + 1);
}

G_GNUC_NORETURN static void keep(Keeper *keeper, const RecordOptions *options, const Output *output,
                                 int wake_fd)
{
    setsid(); /* out of reach of a signal to the recorder's group */
    prctl(PR_SET_NAME, "tickscope-ring");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGUSR1, SIG_IGN); /* as from "pkill -USR1 tickscope" */
    close_other_descriptors(keeper, options, wake_fd);
    TEMP_FAILURE_RETRY(read(wake_fd, &(char){0}, 1));

    int64_t to_ns = keeper->ring.sealed_ns;
    int64_t from_ns = MAX(keeper->from_ns, keeper->ring.whole_since_ns);
    if (keeper->next_number && from_ns < to_ns)
        g_free(save_write(&(Save){options, shared_ring_snapshot(&keeper->ring), output->path,
                                  keeper->next_number, output->opened_ns, "The recorder was killed",
                                  from_ns, to_ns}));
    _exit(0);
}

/* The keeper is an orphan, so that it counts neither as the title's descendant nor as its child. */
static bool would_be_adopted(const RecordOptions *options)
{
    return getpid() == 1 || (options->pid && procfs_in_tree(getpid(), options->pid, 0));
}

Keeper *keeper_start(const RecordOptions *options, const Output *output)
{
    if (!options->ring_ns || !output->is_draft || would_be_adopted(options))
        return NULL;
    Keeper *keeper =
        mmap(NULL, sizeof *keeper, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (keeper == MAP_FAILED)
        return NULL;
    int ends[2] = {-1, -1};
    pid_t parent = shared_ring_init(&keeper->ring) && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (parent == 0) {
        if (fork() == 0)
            keep(keeper, options, output, ends[0]);
        _exit(0);
    }
    close(ends[0]);
    keeper->lifeline_fd = ends[1];
    if (parent < 0)
        g_clear_pointer(&keeper, keeper_dismiss);
    else
        waitpid(parent, NULL, 0);
    return keeper;
}

void keeper_dismiss(Keeper *keeper)
{
    if (!keeper)
        return;
    keeper->next_number = 0;
    close(keeper->lifeline_fd);
    shared_ring_clear(&keeper->ring);
    munmap(keeper, sizeof *keeper);
}
