/* Keeps a setuid program's privileges, which the kernel withholds from one that is being traced by
 * an ordinary user when it starts. The same goes for setgid and for file capabilities. */
#pragma once

#include "instrument/patch/tracee.h"

/* Whether that program would lose privileges if the recorder traced its start. */
bool setuid_forbids_tracing(const char *path);

/* For a thread at STOP_EXEC. If its new program has lost privileges, releases the thread to call
 * exec once more, untraced, and returns true when it has. */
bool setuid_start_again(Tracee *tracee);
