/* Reads the files of one thread in /proc, cheaply enough to do so hundreds of times a second.
 * None of this disturbs the thread. */
#pragma once

#include "os/procfs.h"

enum {
    TASK_FILE_TIMES,
    TASK_FILE_STATUS,
    TASK_FILE_CALL,
    TASK_FILE_COUNT
};

typedef struct TaskFiles {
    pid_t pid;
    pid_t tid;
    int fds[TASK_FILE_COUNT]; /* -1 until a file is first read, and if descriptors are scarce */
} TaskFiles;

/* The scheduler's totals since the thread's birth. While the thread runs, `running_ns` lags by up
 * to a tick of the kernel. `ready_ns` grows only when the thread gets a core. */
typedef struct TaskTimes {
    int64_t running_ns;
    int64_t ready_ns;
    int64_t run_count;
} TaskTimes;

typedef struct TaskStatus {
    char name[TASK_NAME_BYTES];
    char state; /* the letter that ps shows */
    int64_t wait_count;
    int thread_count;   /* of its process */
    int64_t code_bytes; /* the same */
} TaskStatus;

/* Where a thread waits. */
typedef struct TaskCall {
    int32_t number; /* of the system call; -1 outside one, as in a page fault */
    uint64_t arguments[6];
    uint64_t sp;
    uint64_t pc;
} TaskCall;

TaskFiles task_files_new(pid_t pid, pid_t tid);
void task_files_close(TaskFiles *files);

/* These two return false if the thread is gone. */
bool task_read_times(TaskFiles *files, TaskTimes *times);
bool task_read_status(TaskFiles *files, TaskStatus *status);

/* Returns 0; EAGAIN if the thread does not wait; or EPERM or EACCES if ptrace would be refused. */
int task_read_call(TaskFiles *files, TaskCall *call);
