/* The runtimes that compile at run time, and name their code when they are told to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum JitRuntimeId {
    JIT_MONO,
    JIT_DOTNET,
    JIT_JAVA,
    JIT_NODE,
    JIT_RUNTIME_COUNT
} JitRuntimeId;

typedef struct JitRuntime {
    const char *name; /* as --jit takes it */
    const char *label;
    const char *programs; /* the commands that run it, with spaces between */
    const char *binaries; /* likewise, the files that a process of it maps */
    const char *cure;     /* for a process that names nothing */
    const char *needs;    /* what it must have, to take its switches without harm */
} JitRuntime;

extern const JitRuntime jit_runtimes[JIT_RUNTIME_COUNT];

/* Each takes a path, and returns a bit for each JitRuntimeId that fits. */
unsigned jit_runtimes_of_program(const char *path);
unsigned jit_runtimes_of_binary(const char *path);

bool path_is_jitdump(const char *path);

/* What a launch has asked of JIT compilers. */
typedef struct JitLaunch {
    unsigned runtimes_with_files; /* a bit for each JitRuntimeId whose files are to be removed */
    unsigned runtimes_asked;      /* likewise, those for which --jit is no cure */
    int64_t real_time_ns;
} JitLaunch;

/* Removes what a process has left in /tmp because of the launch, if it ran one of `runtimes`.
 * `folder_fd` is the process's own /tmp, or -1 for this one's. */
void jit_launch_remove_files(const JitLaunch *launch, int folder_fd, pid_t pid, unsigned runtimes);
