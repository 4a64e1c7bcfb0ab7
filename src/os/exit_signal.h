/* The signal that ended a process which need not be this one's child. */
#pragma once

#include <sys/types.h>

/* 0 if the process of `pidfd` runs or exited by itself. Also 0 if its parent has collected it and
 * the kernel, being older than 6.15, keeps no status for a pidfd. */
int exit_signal_of(int pidfd, pid_t pid);

/* "SIGSEGV (Segmentation fault)". */
char *exit_signal_name(int number);
