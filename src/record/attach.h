/* Finds the running process to record. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Checks that `pid` is a live process. */
bool attach_check(pid_t pid, GError **error);

bool attach_is_owned_by(pid_t pid, uid_t uid);

/* Checks that this user may look into it. */
bool attach_check_access(pid_t pid, GError **error);

/* The one process of that name, or 0. */
pid_t attach_find(const char *name, GError **error);

/* The name of a process's program, or NULL if it is gone. */
char *attach_name(pid_t pid);
