/* The little that all three programs need from the system. A failure ends the program. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Prints `what` with errno's reason, and exits, unless `succeeded`. */
void require(bool succeeded, const char *what);

/* Reads a whole number from 0 to INT_MAX. */
int parse_number(const char *text);

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);

/* Opens a file that has no name on disk, so that even a killed demo leaves nothing behind. */
int scratch_file_open(const char *purpose);
