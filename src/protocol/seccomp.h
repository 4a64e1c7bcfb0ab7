/* What the libraries inside a title share, to keep clear of a seccomp filter that it installs. */
#pragma once

#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/syscall.h>

typedef struct SeccompRequest {
    int mode;                        /* SECCOMP_MODE_DISABLED if the call installs nothing */
    const struct sock_fprog *filter; /* for SECCOMP_MODE_FILTER */
} SeccompRequest;

/* Reads a system call's number and its first three arguments. libseccomp tests the kernel with
 * calls that must fail: a null filter, or the strict mode with flags. */
static inline SeccompRequest seccomp_request_of(long number, uint32_t first, uint32_t second,
                                                const struct sock_fprog *third)
{
    int mode = SECCOMP_MODE_DISABLED;
    if (number == SYS_prctl && first == PR_SET_SECCOMP && second <= SECCOMP_MODE_FILTER)
        mode = (int)second;
    else if (number == SYS_seccomp && first == SECCOMP_SET_MODE_FILTER)
        mode = SECCOMP_MODE_FILTER;
    else if (number == SYS_seccomp && first == SECCOMP_SET_MODE_STRICT && second == 0)
        mode = SECCOMP_MODE_STRICT;
    if (mode == SECCOMP_MODE_FILTER && (!third || !third->filter))
        mode = SECCOMP_MODE_DISABLED;
    return (SeccompRequest){mode, third};
}

/* libc makes the id of a thread's CPU clock from the tid that it keeps, in the kernel's encoding.
 */
static inline uint32_t tid_without_system_call(void)
{
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(uint32_t)(clock >> 3);
}

/* A byte that an agent's library may export. The recorder sets it once it finds that the title has
 * installed a filter without libc's functions, so that no hook has read that filter. */
#define UNREAD_FILTER_SYMBOL "tickscope_has_unread_filter"
