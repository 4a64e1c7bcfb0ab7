/* What keeps a running title from noticing a recorder. */
#pragma once

#include <sys/types.h>

/* Returns a static clause with the cause and the cure; or NULL if the process has no runtime, or
 * nothing is seen to be wrong. */
const char *title_find_obstacle(pid_t pid);
