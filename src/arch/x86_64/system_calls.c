#include "arch/system_calls.h"

#include <asm/unistd_32.h>
#include <glib.h>
#include <linux/ipc.h>
#include <linux/net.h>

#include "protocol/kernel.h"
#include "store/streams/system_calls.h"

#define SAME(name) [__NR_##name] = SYSTEM_CALL_##name
#define VARIANT(variant, name) [__NR_##variant] = SYSTEM_CALL_##name

static const uint16_t i386_calls[] = {
    SAME(futex),
    SAME(flock),
    SAME(nanosleep),
    SAME(clock_nanosleep),
    SAME(poll),
    SAME(ppoll),
    SAME(select),
    SAME(pselect6),
    SAME(epoll_wait),
    SAME(epoll_pwait),
    SAME(epoll_pwait2),
    SAME(io_uring_enter),
    SAME(io_getevents),
    SAME(read),
    SAME(pread64),
    SAME(readv),
    SAME(preadv),
    SAME(msgrcv),
    SAME(mq_timedreceive),
    SAME(write),
    SAME(pwrite64),
    SAME(writev),
    SAME(pwritev),
    SAME(sendfile),
    SAME(splice),
    SAME(fsync),
    SAME(fdatasync),
    SAME(sync),
    SAME(msync),
    SAME(accept4),
    SAME(connect),
    SAME(recvfrom),
    SAME(recvmsg),
    SAME(recvmmsg),
    SAME(sendto),
    SAME(sendmsg),
    SAME(sendmmsg),
    SAME(wait4),
    SAME(waitid),
    SAME(vfork),
    SAME(pause),
    SAME(rt_sigsuspend),
    SAME(rt_sigtimedwait),
    SAME(clone),
    SAME(clone3),
    SAME(execve),
    SAME(exit),
    SAME(exit_group),
    SAME(open),
    SAME(openat),
    SAME(close),
    SAME(unlink),
    SAME(ioctl),
    SAME(fcntl),
    SAME(mmap),
    SAME(munmap),
    SAME(mprotect),
    SAME(madvise),
    SAME(brk),
    SAME(sched_yield),
    SAME(sched_setaffinity),
    SAME(restart_syscall),
    VARIANT(futex_time64, futex),
    VARIANT(clock_nanosleep_time64, clock_nanosleep),
    VARIANT(ppoll_time64, ppoll),
    VARIANT(pselect6_time64, pselect6),
    VARIANT(_newselect, select),
    VARIANT(recvmmsg_time64, recvmmsg),
    VARIANT(mq_timedreceive_time64, mq_timedreceive),
    VARIANT(semtimedop_time64, semtimedop),
    VARIANT(rt_sigtimedwait_time64, rt_sigtimedwait),
    VARIANT(sigsuspend, rt_sigsuspend),
    VARIANT(waitpid, wait4),
    VARIANT(mmap2, mmap),
    VARIANT(fcntl64, fcntl),
    VARIANT(sendfile64, sendfile),
};

/* socketcall and ipc stand for several calls, and their first argument says which. */
static const uint16_t socket_calls[UINT8_MAX + 1] = {
    [SYS_CONNECT] = SYSTEM_CALL_connect,   [SYS_ACCEPT] = SYSTEM_CALL_accept,
    [SYS_ACCEPT4] = SYSTEM_CALL_accept4,   [SYS_SEND] = SYSTEM_CALL_sendto,
    [SYS_SENDTO] = SYSTEM_CALL_sendto,     [SYS_RECV] = SYSTEM_CALL_recvfrom,
    [SYS_RECVFROM] = SYSTEM_CALL_recvfrom, [SYS_SENDMSG] = SYSTEM_CALL_sendmsg,
    [SYS_RECVMSG] = SYSTEM_CALL_recvmsg,   [SYS_SENDMMSG] = SYSTEM_CALL_sendmmsg,
    [SYS_RECVMMSG] = SYSTEM_CALL_recvmmsg,
};

static const uint16_t ipc_calls[UINT8_MAX + 1] = {
    [SEMOP] = SYSTEM_CALL_semop,
    [SEMTIMEDOP] = SYSTEM_CALL_semtimedop,
    [MSGRCV] = SYSTEM_CALL_msgrcv,
};

static int64_t i386_call_id(uint16_t number, uint8_t first_argument)
{
    int64_t id = number < G_N_ELEMENTS(i386_calls) ? i386_calls[number] : SYSTEM_CALL_NONE;
    if (number == __NR_socketcall)
        id = socket_calls[first_argument];
    else if (number == __NR_ipc)
        id = ipc_calls[first_argument];
    return id ? id : SYSTEM_CALL_OTHER_I386 + number;
}

int64_t system_call_id(int32_t number)
{
    if (number < 0)
        return SYSTEM_CALL_NONE;
    if (number & KERNEL_CALL_COMPAT)
        return i386_call_id(number, number >> KERNEL_CALL_ARGUMENT_SHIFT);
    return (int64_t)number + 1;
}
