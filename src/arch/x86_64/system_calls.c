#include "arch/system_calls.h"

#include <asm/unistd_32.h>
#include <glib.h>
#include <linux/ipc.h>
#include <linux/net.h>

#include "protocol/kernel.h"
#include "store/streams/system_calls.h"

#define SAME(name, id, reason) [__NR_##name] = (id),
#define VARIANT(variant, name) [__NR_##variant] = SYSTEM_CALL_##name

/* clang-format off */
static const uint16_t i386_calls[] = {
    COMMON_SYSTEM_CALLS(SAME)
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
/* clang-format on */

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
