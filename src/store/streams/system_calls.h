/* The system calls that a wait can name, and the numbers under which a capture stores them on any
 * architecture. The format fixes these; they are those of Linux on x86-64, plus one. */
#pragma once

/* X(name, stored number, the REASON_ of a wait in it). These have numbers on 32-bit x86 too. */
#define COMMON_SYSTEM_CALLS(X)                                                                     \
    X(futex, 203, LOCK)                                                                            \
    X(flock, 74, LOCK)                                                                             \
    X(nanosleep, 36, SLEEP)                                                                        \
    X(clock_nanosleep, 231, SLEEP)                                                                 \
    X(poll, 8, POLL)                                                                               \
    X(ppoll, 272, POLL)                                                                            \
    X(select, 24, POLL)                                                                            \
    X(pselect6, 271, POLL)                                                                         \
    X(epoll_wait, 233, POLL)                                                                       \
    X(epoll_pwait, 282, POLL)                                                                      \
    X(epoll_pwait2, 442, POLL)                                                                     \
    X(io_uring_enter, 427, POLL)                                                                   \
    X(io_getevents, 209, POLL)                                                                     \
    X(read, 1, READ)                                                                               \
    X(pread64, 18, READ)                                                                           \
    X(readv, 20, READ)                                                                             \
    X(preadv, 296, READ)                                                                           \
    X(msgrcv, 71, READ)                                                                            \
    X(mq_timedreceive, 244, READ)                                                                  \
    X(write, 2, WRITE)                                                                             \
    X(pwrite64, 19, WRITE)                                                                         \
    X(writev, 21, WRITE)                                                                           \
    X(pwritev, 297, WRITE)                                                                         \
    X(sendfile, 41, WRITE)                                                                         \
    X(splice, 276, WRITE)                                                                          \
    X(fsync, 75, DISK)                                                                             \
    X(fdatasync, 76, DISK)                                                                         \
    X(sync, 163, DISK)                                                                             \
    X(msync, 27, DISK)                                                                             \
    X(accept4, 289, NETWORK)                                                                       \
    X(connect, 43, NETWORK)                                                                        \
    X(recvfrom, 46, NETWORK)                                                                       \
    X(recvmsg, 48, NETWORK)                                                                        \
    X(recvmmsg, 300, NETWORK)                                                                      \
    X(sendto, 45, NETWORK)                                                                         \
    X(sendmsg, 47, NETWORK)                                                                        \
    X(sendmmsg, 308, NETWORK)                                                                      \
    X(wait4, 62, CHILD)                                                                            \
    X(waitid, 248, CHILD)                                                                          \
    X(vfork, 59, CHILD)                                                                            \
    X(pause, 35, SIGNAL)                                                                           \
    X(rt_sigsuspend, 131, SIGNAL)                                                                  \
    X(rt_sigtimedwait, 129, SIGNAL)                                                                \
    X(clone, 57, NONE)                                                                             \
    X(clone3, 436, NONE)                                                                           \
    X(execve, 60, NONE)                                                                            \
    X(exit, 61, NONE)                                                                              \
    X(exit_group, 232, NONE)                                                                       \
    X(open, 3, NONE)                                                                               \
    X(openat, 258, NONE)                                                                           \
    X(close, 4, NONE)                                                                              \
    X(unlink, 88, NONE)                                                                            \
    X(ioctl, 17, NONE)                                                                             \
    X(fcntl, 73, NONE)                                                                             \
    X(mmap, 10, NONE)                                                                              \
    X(munmap, 12, NONE)                                                                            \
    X(mprotect, 11, NONE)                                                                          \
    X(madvise, 29, NONE)                                                                           \
    X(brk, 13, NONE)                                                                               \
    X(sched_yield, 25, NONE)                                                                       \
    X(sched_setaffinity, 204, NONE)                                                                \
    X(restart_syscall, 220, NONE)

#define SYSTEM_CALLS(X)                                                                            \
    COMMON_SYSTEM_CALLS(X)                                                                         \
    X(semop, 66, SEMAPHORE)                                                                        \
    X(semtimedop, 221, SEMAPHORE)                                                                  \
    X(accept, 44, NETWORK)

#define SYSTEM_CALL_ENUMERATOR(name, id, reason) SYSTEM_CALL_##name = (id),

typedef enum SystemCallId {
    SYSTEM_CALL_NONE,
    SYSTEM_CALLS(SYSTEM_CALL_ENUMERATOR)
    /* Plus its own number, for a call of a 32-bit x86 program that is none of the above. */
    SYSTEM_CALL_OTHER_I386 = 1 << 16
} SystemCallId;
