/* The signals that ask a recorder to stop. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Set by the first and by the second of them; the first also once the capture is over. */
extern volatile int signals_stop;
extern volatile int signals_hurry;

void signals_catch(void);

/* From now on SIGUSR1 sets this to the time. */
extern _Atomic int64_t signals_save_ns;
void signals_catch_save(void);

/* Passes on to a child what other processes send here; a terminal signals the child itself. A
 * SIGINT that ends a capture is not passed on. 0 stops it, as it must once the child has been
 * reaped. */
void signals_pass_to(pid_t child_pid);
