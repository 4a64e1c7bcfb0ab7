/* The runtimes that compile at run time, and name their code when they are told to. */
#pragma once

#include <stdbool.h>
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

/* The same for all the code that it has mapped. */
unsigned jit_runtimes_of_process(pid_t pid);

bool path_is_jitdump(const char *path);
