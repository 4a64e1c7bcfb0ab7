/* Keeps a recorder that is stopped, by SIGSTOP or Ctrl-Z, from holding up its title.
 *
 * Only its tracer can release a thread that is under ptrace. So a timer, which a thread of the
 * recorder keeps putting off, continues a recorder that has been stopped for a second. The recorder
 * lets go of the title, and then stops itself again. A process has one watchdog, which each of
 * its tracing threads starts and ends. */
#pragma once

#include <stdbool.h>

void watchdog_start(void);

/* Also stops the recorder again, if that is due. */
void watchdog_end(void);

/* Whether the recorder is meant to be stopped, and runs only to let go of the title. */
bool watchdog_is_stop_due(void);

/* If a stop is due, stops the recorder once each tracing thread has called this, and returns once
 * someone else has continued it. */
void watchdog_stop_again(void);
