/* Names the code that a process has made for itself, from the /tmp/perf-PID.map that it writes. */
#pragma once

#include <sys/types.h>

#include "symbols/names/name_source.h"

#define JIT_PATH "[jit]"

/* Notes at once where the process's /tmp is. A process that has exited is taken to have run as this
 * user, in this namespace, and since `alive_since_ns`. */
NameSource *jit_names_new(pid_t pid, int64_t alive_since_ns);
