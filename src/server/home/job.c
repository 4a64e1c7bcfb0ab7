#include "server/home/job.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "os/spawn.h"

#define COMPLAINT_LIMIT_BYTES 16384
#define FEED_BUFFER_BYTES (1 << 20)

struct Job {
    GPid pid; /* 0 once it has exited */
    int status;
    int control_fd;
    int feed_fd;
    int error_fd;
    GString *complaints;
};

static bool spawn_recorder(Job *job, char *const *command, const int fds[3], GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "/proc/self/exe");
    g_strv_builder_addv(builder, (const char **)command);
    g_strv_builder_add_many(builder, "--quiet", "--control-fd=3", "--feed-fd=4",
                            fds[2] >= 0 ? "--helper-fd=5" : NULL, NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return g_spawn_async_with_pipes_and_fds(
        NULL, (const char *const *)words, NULL,
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_STDOUT_TO_DEV_NULL,
        spawn_stand_alone, NULL, -1, -1, -1, fds, (const int[]){3, 4, 5}, fds[2] >= 0 ? 3 : 2,
        &job->pid, NULL, NULL, &job->error_fd, error);
}

Job *job_start(char *const *command, int helper_fd, GError **error)
{
    int control[2] = {-1, -1};
    int feed[2] = {-1, -1};
    bool paired = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0 &&
                  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, feed) == 0;
    if (!paired)
        error_set(error, "cannot start a recorder: %s; raise \"ulimit -n\"", g_strerror(errno));
    setsockopt(feed[1], SOL_SOCKET, SO_SNDBUF, &(int){FEED_BUFFER_BYTES}, sizeof(int));

    Job *job = g_new(Job, 1);
    *job = (Job){.control_fd = control[0],
                 .feed_fd = feed[0],
                 .error_fd = -1,
                 .complaints = g_string_new(NULL)};
    if (paired &&
        spawn_recorder(job, command, (const int[]){control[1], feed[1], helper_fd}, error))
        fcntl(job->error_fd, F_SETFL, O_NONBLOCK);
    else
        g_clear_pointer(&job, job_free);
    close(control[1]);
    close(feed[1]);
    return job;
}

void job_free(Job *job)
{
    if (!job)
        return;
    close(job->control_fd);
    close(job->feed_fd);
    close(job->error_fd);
    job->error_fd = -1;
    job_wait(job);
    g_string_free(job->complaints, true);
    g_free(job);
}

void job_ask_to_stop(Job *job)
{
    shutdown(job->control_fd, SHUT_WR);
}

void job_ask_to_save(Job *job)
{
    if (job->pid)
        kill(job->pid, SIGUSR1);
}

void job_expect_end(Job *job)
{
    send(job->feed_fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void reap(Job *job, int flags)
{
    if (!job->pid || waitpid(job->pid, &job->status, flags) != job->pid)
        return;
    job->pid = 0;
    job_complaints(job);
    if (WIFSIGNALED(job->status))
        g_string_append_printf(job->complaints, "the recorder was ended by a signal: %s\n",
                               strsignal(WTERMSIG(job->status)));
}

void job_wait(Job *job)
{
    reap(job, 0);
    job->pid = 0;
}

bool job_receive(Job *job, FeedMessage *message)
{
    return recv(job->feed_fd, message, sizeof *message, MSG_DONTWAIT) >
           (ssize_t)offsetof(FeedMessage, text);
}

bool job_has_exited(Job *job, bool *failed)
{
    reap(job, WNOHANG);
    *failed = job->status != 0;
    /* The keeper of a killed flight recorder holds the feed open until it has saved the ring. */
    return !job->pid && poll(&(struct pollfd){.fd = job->feed_fd}, 1, 0) > 0;
}

const char *job_complaints(Job *job)
{
    char bytes[4096];
    for (ssize_t size; (size = read(job->error_fd, bytes, sizeof bytes)) > 0;)
        g_string_append_len(job->complaints, bytes, size);
    if (job->complaints->len > COMPLAINT_LIMIT_BYTES)
        g_string_erase(job->complaints, 0, job->complaints->len - COMPLAINT_LIMIT_BYTES);
    g_string_replace(job->complaints, "tickscope: ", "", 0);
    return job->complaints->str;
}
