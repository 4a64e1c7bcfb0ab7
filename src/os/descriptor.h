/* Takes a copy of another process's descriptor, without lending it the recorder's rights. */
#pragma once

#include <sys/types.h>

/* Returns a copy of the descriptor `their_fd` of the thread `tid`, or minus an errno. A main thread
 * that has exited has no descriptors, so `tid` must be a live thread. */
int descriptor_copy(pid_t tid, int their_fd);

/* The same, but only for a memfd which the thread has open for reading and writing. Returns -EBADF
 * for any other file. */
int descriptor_take_memfd(pid_t tid, int their_fd);
