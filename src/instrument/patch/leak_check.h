/* LeakSanitizer, which AddressSanitizer includes, stops a program's threads with ptrace at its
 * exit. If another tracer holds one of them just then, the program fails and its buffered output is
 * lost.
 */
#pragma once

#include "os/maps.h"

#define LEAK_CHECK_CURE "add --elevate, or set ASAN_OPTIONS=detect_leaks=0"

/* Whether the process will do that. `regions` are its own. */
bool process_checks_leaks(pid_t pid, const GArray *regions);
