/* The person behind sudo. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Returns true if this process is root only because another user ran it through sudo. */
bool user_behind_sudo(uid_t *uid, gid_t *gid);

/* Becomes that user for good, with that user's groups and HOME. Does nothing without sudo.
 * Call it before starting any thread. */
bool user_leave_sudo(GError **error);
