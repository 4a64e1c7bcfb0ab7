#include "os/task_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The lists of groups and of cores make a status long. */
#define STATUS_BYTES (16 << 10)
#define LINE_BYTES 256

TaskFiles task_files_new(pid_t pid, pid_t tid)
{
    return (TaskFiles){pid, tid, {-1, -1, -1}};
}

void task_files_close(TaskFiles *files)
{
    for (int kind = 0; kind < TASK_FILE_COUNT; kind++) {
        if (files->fds[kind] >= 0)
            close(files->fds[kind]);
        files->fds[kind] = -1;
    }
}

/* Returns 0 or an errno. */
static int read_text(TaskFiles *files, int kind, char *text, size_t size_bytes)
{
    static const char *const names[] = {"schedstat", "status", "syscall"};
    int fd = files->fds[kind];
    if (fd < 0) {
        char path[LINE_BYTES];
        g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", files->pid, files->tid, names[kind]);
        if ((fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
            return errno;
        if (fd < getdtablesize() / 2)
            files->fds[kind] = fd;
    }
    ssize_t count = pread(fd, text, size_bytes - 1, 0);
    int failure = count > 0 ? 0 : count < 0 ? errno : ESRCH;
    text[MAX(count, 0)] = '\0';
    if (fd != files->fds[kind])
        close(fd);
    return failure;
}

bool task_read_times(TaskFiles *files, TaskTimes *times)
{
    char text[LINE_BYTES], *at = text;
    if (read_text(files, TASK_FILE_TIMES, text, sizeof text))
        return false;
    times->running_ns = strtoll(at, &at, 10);
    times->ready_ns = strtoll(at, &at, 10);
    times->run_count = strtoll(at, &at, 10);
    return true;
}

static const char *value_of(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line ? line + strlen(label) : "";
}

static int64_t number_of(const char *text, const char *label)
{
    return strtoll(value_of(text, label), NULL, 10);
}

bool task_read_status(TaskFiles *files, TaskStatus *status)
{
    char text[STATUS_BYTES];
    if (read_text(files, TASK_FILE_STATUS, text, sizeof text))
        return false;
    *status = (TaskStatus){.state = *value_of(text, "\nState:\t"),
                           .wait_count = number_of(text, "\nvoluntary_ctxt_switches:"),
                           .thread_count = (int)number_of(text, "\nThreads:"),
                           .code_bytes = (number_of(text, "\nVmExe:") + number_of(text, "\nVmLib:"))
                                         << 10};
    const char *name = value_of(text, "Name:\t");
    memcpy(status->name, name, MIN(strcspn(name, "\n"), sizeof status->name - 1));
    return status->state != 'Z' && status->state != 'X';
}

int task_read_call(TaskFiles *files, TaskCall *call)
{
    char text[LINE_BYTES], *at = text;
    int failure = read_text(files, TASK_FILE_CALL, text, sizeof text);
    if (failure || g_str_has_prefix(text, "running"))
        return failure ? failure : EAGAIN;
    *call = (TaskCall){.number = (int32_t)strtol(at, &at, 10)};
    for (size_t i = 0; call->number >= 0 && i < G_N_ELEMENTS(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return 0;
}
