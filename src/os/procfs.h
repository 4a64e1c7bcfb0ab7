/* What /proc says about processes. Any of them may be gone by the time that it is asked. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/each.h"

#define TASK_NAME_BYTES 16

typedef struct ProcStat {
    char name[TASK_NAME_BYTES];
    char state;
    pid_t parent_pid;
    int priority;
    int thread_count;
    int core;             /* on which it last ran */
    int exit_status;      /* of a zombie, as waitpid would give it */
    bool has_exit_signal; /* as each orphan has, and the recorder's standby has not */
    uint64_t birth_ticks;
    int64_t minor_fault_count;
    int64_t major_fault_count;
    int64_t kernel_ns; /* of its running time, in steps of 10 ms */
    int64_t resident_bytes;
} ProcStat;

/* The contents of /proc/PID/NAME, which are empty if it cannot be read. `size_bytes` may be NULL.
 */
char *procfs_read(pid_t pid, const char *name, size_t *size_bytes);

/* The inode that identifies the process's PID namespace; or 0. */
uint32_t procfs_pid_namespace(pid_t pid);

/* With a `tid` of 0, the counts are those of the whole process. */
bool procfs_stat(pid_t pid, pid_t tid, ProcStat *stat);

/* False too for a zombie with no thread left. */
bool procfs_stat_live_process(pid_t pid, ProcStat *stat);

/* Arrays of pid_t. */
GArray *procfs_processes(void);
GArray *procfs_threads(pid_t pid);

/* Whether `pid` is `root_pid`, or descends from it or from `adopter_pid`. */
bool procfs_in_tree(pid_t pid, pid_t root_pid, pid_t adopter_pid);

/* All live processes of which that is true, parents first. */
GArray *procfs_tree(pid_t root_pid, pid_t adopter_pid);

/* What follows `key` on its line of /proc/TID/status; or NULL. */
char *thread_status_text(pid_t tid, const char *key);

/* The last number on that line; or -1. */
int64_t thread_status(pid_t tid, const char *key);
bool thread_has_exited(pid_t tid);

/* False unless all of it could be read. */
bool process_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size_bytes);

/* 0 if it is gone. */
int64_t procfs_resident_bytes(pid_t pid);

/* The process's arguments; never NULL. */
char **procfs_arguments(pid_t pid);

/* The program's name, given the kernel's, which is cut to 15 bytes. Unless `fresh` from an exec,
 * that may also be a name which the main thread has taken since. */
char *procfs_program_name(pid_t pid, const char *task_name, bool fresh);

/* The value of /proc/sys/kernel/NAME. */
int64_t procfs_setting(const char *name, int64_t otherwise);

/* Whether /proc belongs to this process's PID namespace. */
bool procfs_check(GError **error);
