/* Tells the files that a launch has had runtimes write from the user's own, and removes them. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "symbols/jit/runtimes.h"

/* Mono and .NET make their own files, so a launch spells these switches as nobody else would: with
 * a prefix that the runtime skips. */
#define MONO_MAP_PREFIX "\t"
#define MONO_MAP_FLAG "--jitmap"
#define MONO_NAMES_CODE "--jit(?:map|dump)"
#define DOTNET_DUMP_PREFIX "0"
#define DOTNET_DUMP_VALUE "2"
#define DOTNET_NAMES_CODE "_PerfMapEnabled="

/* What a launch has asked of JIT compilers. Each set has a bit for each JitRuntimeId. */
typedef struct JitLaunch {
    unsigned runtimes_with_files; /* whose files are to be removed */
    unsigned runtimes_asked;      /* for which --jit is no cure */
    unsigned runtimes_launched;   /* that the launched program itself is */
    pid_t pid;                    /* of that program, in a capture */
    int64_t real_time_ns;
} JitLaunch;

/* Notes in `claimed` which of a process's `runtimes` may have a file from the launch. Mono and .NET
 * must have the launch's switch and none of the user's; of a process that is gone, that is known
 * only if it was the launched program. */
void jit_launch_claim(const JitLaunch *launch, pid_t pid, unsigned runtimes, unsigned *claimed);

/* Removes the process's files of the `claimed` runtimes; for node and the JVM, only those that have
 * the mark of the launch's libraries. `folder_fd` is the process's own /tmp, or -1 for this one's.
 */
void jit_launch_remove_files(const JitLaunch *launch, int folder_fd, pid_t pid, unsigned claimed);
