/* Loads a library into a process that is running. */
#pragma once

#include "instrument/patch/remote.h"

/* Holds some thread of the process, wherever it stands. */
bool inject_hold_any_thread(Target *target, Tracee *tracee, GError **error);

/* Whether the title could open that very file, here and after an exec. */
bool inject_can_reach(Remote *remote, const char *path);

/* Calls dlopen on a thread that is in neither the loader nor an allocator, while the others run.
 * On success that thread is still held, and the target has been refreshed. A title that cannot
 * reach the file is handed a copy in memory. */
bool inject_library(Target *target, const char *path, Tracee *tracee, GError **error);

/* Before a launch: refuses a static program. It is looked for in PATH. */
bool inject_check_program(const char *name, GError **error);

/* As inject_check_loader; and for a program that has only just started, waits for its libraries. */
bool inject_await_loader(Target *target, GError **error);

/* Refuses a program that is static, or that does not use glibc's loader. */
bool inject_check_loader(const Target *target, GError **error);
