#include "instrument/patch/remainder.h"

#include <errno.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/duration.h"
#include "instrument/patch/tracee.h"
#include "os/descriptor.h"

/* IORING_ENTER_ABS_TIMER and IORING_ENTER_EXT_ARG_REG, which older headers lack. */
#define URING_OTHER_TIMEOUTS (1U << 5 | 1U << 6)

/* The kernel moves no more than this in one call. */
#define TRANSFER_LIMIT_BYTES 0x7ffff000

typedef struct CallKind CallKind;
struct CallKind {
    int number;
    /* Returns whether it has changed the arguments. */
    bool (*shorten)(const CallKind *kind, CutCall *call, uint64_t *arguments);
    int place;       /* the argument that has the timeout, or the data */
    short direction; /* POLLIN or POLLOUT, if the first argument may be a socket */
    int flags_place; /* the argument that has the MSG_ flags; or 0 */
};

static bool peek(const CutCall *call, uint64_t address, void *bytes, size_t size_bytes)
{
    return pread(call->memory_fd, bytes, size_bytes, (off_t)address) == (ssize_t)size_bytes;
}

uint64_t cut_call_push(CutCall *call, const void *bytes, size_t size_bytes)
{
    call->free_stack = (call->free_stack - size_bytes) & -UINT64_C(8);
    ssize_t count = pwrite(call->memory_fd, bytes, size_bytes, (off_t)call->free_stack);
    return count == (ssize_t)size_bytes ? call->free_stack : 0;
}

static bool replace(CutCall *call, uint64_t *pointer, const void *bytes, size_t size_bytes)
{
    uint64_t address = cut_call_push(call, bytes, size_bytes);
    if (address)
        *pointer = address;
    return address;
}

static int64_t milliseconds_left(const CutCall *call, int64_t timeout_ms)
{
    return MAX(timeout_ms - call->elapsed_ns / MILLISECOND_NS, 0);
}

static bool shorten_milliseconds(const CallKind *kind, CutCall *call, uint64_t *arguments)
{
    int timeout_ms = (int)arguments[kind->place];
    if (call->done || timeout_ms <= 0)
        return call->needs_restart_syscall;
    arguments[kind->place] = milliseconds_left(call, timeout_ms);
    return true;
}

static bool replace_timespec(CutCall *call, uint64_t *pointer)
{
    struct timespec timeout;
    if (!*pointer || !peek(call, *pointer, &timeout, sizeof timeout) || timeout.tv_sec > INT_MAX)
        return false;
    int64_t left_ns = MAX(timeout.tv_sec * SECOND_NS + timeout.tv_nsec - call->elapsed_ns, 0);
    timeout = (struct timespec){left_ns / SECOND_NS, left_ns % SECOND_NS};
    return replace(call, pointer, &timeout, sizeof timeout);
}

static bool shorten_timespec(const CallKind *kind, CutCall *call, uint64_t *arguments)
{
    return !call->done && replace_timespec(call, &arguments[kind->place]);
}

/* The next argument is where the kernel has stored the time left, unless it is NULL. */
static bool shorten_sleep(const CallKind *kind, CutCall *call, uint64_t *arguments)
{
    if (arguments[kind->place + 1])
        arguments[kind->place] = arguments[kind->place + 1];
    else
        replace_timespec(call, &arguments[kind->place]);
    return true;
}

/* Only FUTEX_WAIT has a timeout that is relative. */
static bool shorten_futex(const CallKind *kind, CutCall *call, uint64_t *arguments)
{
    if (((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT)
        replace_timespec(call, &arguments[kind->place]);
    return true;
}

/* (context, least count, most count, events, timeout) */
static bool shorten_aio(const CallKind *kind, CutCall *call, uint64_t *arguments)
{
    if (call->done >= arguments[1])
        return false;
    arguments[1] -= call->done;
    arguments[2] -= call->done;
    arguments[3] += call->done * sizeof(struct io_event);
    return replace_timespec(call, &arguments[kind->place]) || call->done;
}

/* (ring, count to submit, count to wait for, flags, more). It returns the count submitted even if
 * its wait was interrupted, and does not wait unless all were submitted. */
static bool shorten_uring(const CallKind *kind, CutCall *call, uint64_t *arguments)
{
    uint32_t flags = arguments[3];
    if (!(flags & IORING_ENTER_GETEVENTS) || (call->done && call->done != (uint32_t)arguments[1]))
        return false;
    arguments[1] -= call->done;
    struct io_uring_getevents_arg more;
    if (!(flags & IORING_ENTER_EXT_ARG) || flags & URING_OTHER_TIMEOUTS ||
        !peek(call, arguments[kind->place], &more, sizeof more))
        return call->done;
    uint64_t timeout_address = more.ts;
    if (!replace_timespec(call, &timeout_address))
        return call->done;
    more.ts = timeout_address;
    return replace(call, &arguments[kind->place], &more, sizeof more);
}

static bool stat_descriptor(const CutCall *call, struct stat *status)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", call->tid, (int)call->arguments[0]);
    return stat(path, status) == 0;
}

static bool is_on_socket(const CutCall *call)
{
    struct stat status;
    return stat_descriptor(call, &status) && S_ISSOCK(status.st_mode);
}

static bool read_socket_option(const CutCall *call, int name, void *value, socklen_t size_bytes)
{
    int fd = is_on_socket(call) ? descriptor_copy(call->tid, (int)call->arguments[0]) : -1;
    if (fd < 0)
        return false;
    bool is_read = getsockopt(fd, SOL_SOCKET, name, value, &size_bytes) == 0;
    close(fd);
    return is_read;
}

static int message_flags(const CallKind *kind, const CutCall *call)
{
    return kind->flags_place ? (int)call->arguments[kind->flags_place] : 0;
}

/* Whether the call would have gone on to the end of its data, had nothing interrupted it. */
static bool wants_all(const CallKind *kind, const CutCall *call)
{
    struct stat status;
    int type = 0;
    if (!call->done || call->done >= TRANSFER_LIMIT_BYTES)
        return false;
    if (!kind->direction)
        return true;
    if (!stat_descriptor(call, &status))
        return false;
    if (kind->direction == POLLOUT)
        return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode);
    /* Such as /dev/zero and /dev/urandom. */
    if (S_ISCHR(status.st_mode))
        return major(status.st_rdev) == MEM_MAJOR && minor(status.st_rdev) < 10;
    return (message_flags(kind, call) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
           read_socket_option(call, SO_TYPE, &type, sizeof type) && type == SOCK_STREAM;
}

static bool shorten_buffer(const CallKind *kind, CutCall *call, uint64_t *arguments)
{
    if (call->done >= arguments[kind->place + 1] || !wants_all(kind, call))
        return false;
    arguments[kind->place] += call->done;
    arguments[kind->place + 1] -= call->done;
    return true;
}

static bool replace_vector(CutCall *call, uint64_t *pointer, uint64_t *count)
{
    struct iovec parts[IOV_MAX];
    if (*count > IOV_MAX || !peek(call, *pointer, parts, *count * sizeof *parts))
        return false;
    size_t first = 0;
    uint64_t done = call->done;
    for (; first < *count && done >= parts[first].iov_len; first++)
        done -= parts[first].iov_len;
    if (first == *count)
        return false;
    parts[first].iov_base = (char *)parts[first].iov_base + done;
    parts[first].iov_len -= done;
    *count -= first;
    return replace(call, pointer, parts + first, *count * sizeof *parts);
}

static bool shorten_vector(const CallKind *kind, CutCall *call, uint64_t *arguments)
{
    return wants_all(kind, call) &&
           replace_vector(call, &arguments[kind->place], &arguments[kind->place + 1]);
}

/* Ancillary data went with the first bytes that were sent. A receiver that has room for some must
 * expect a short result, which each piece of it causes. */
static bool shorten_message(const CallKind *kind, CutCall *call, uint64_t *arguments)
{
    struct msghdr message;
    if (!wants_all(kind, call) || !peek(call, arguments[kind->place], &message, sizeof message) ||
        (kind->direction == POLLIN && message.msg_control))
        return false;
    uint64_t vector_address = (uint64_t)message.msg_iov;
    uint64_t count = message.msg_iovlen;
    if (!replace_vector(call, &vector_address, &count))
        return false;
    message = (struct msghdr){.msg_iov = (struct iovec *)vector_address, .msg_iovlen = count};
    return replace(call, &arguments[kind->place], &message, sizeof message);
}

/* The kernel has moved the offset. To a pipe, sendfile stops when the pipe is full in any case. */
static bool shorten_sendfile(const CallKind *kind, CutCall *call, uint64_t *arguments)
{
    if (call->done >= arguments[kind->place] || !wants_all(kind, call) || !is_on_socket(call))
        return false;
    arguments[kind->place] -= call->done;
    return true;
}

static const CallKind kinds[] = {
    {SYS_epoll_wait, shorten_milliseconds, 3, 0, 0},
    {SYS_epoll_pwait, shorten_milliseconds, 3, 0, 0},
    {SYS_epoll_pwait2, shorten_timespec, 3, 0, 0},
    {SYS_rt_sigtimedwait, shorten_timespec, 2, 0, 0},
    {SYS_semtimedop, shorten_timespec, 3, 0, 0},
    {SYS_io_getevents, shorten_aio, 4, 0, 0},
    {SYS_io_pgetevents, shorten_aio, 4, 0, 0},
    {SYS_io_uring_enter, shorten_uring, 4, 0, 0},
    {SYS_getrandom, shorten_buffer, 0, 0, 0},
    {SYS_read, shorten_buffer, 1, POLLIN, 0},
    {SYS_readv, shorten_vector, 1, POLLIN, 0},
    {SYS_recvfrom, shorten_buffer, 1, POLLIN, 3},
    {SYS_recvmsg, shorten_message, 1, POLLIN, 2},
    {SYS_recvmmsg, NULL, 0, POLLIN, 3},
    {SYS_accept, NULL, 0, POLLIN, 0},
    {SYS_accept4, NULL, 0, POLLIN, 0},
    {SYS_write, shorten_buffer, 1, POLLOUT, 0},
    {SYS_writev, shorten_vector, 1, POLLOUT, 0},
    {SYS_pwritev2, shorten_vector, 1, POLLOUT, 0},
    {SYS_sendto, shorten_buffer, 1, POLLOUT, 3},
    {SYS_sendmsg, shorten_message, 1, POLLOUT, 2},
    {SYS_sendmmsg, NULL, 0, POLLOUT, 3},
    {SYS_sendfile, shorten_sendfile, 3, POLLOUT, 0},
    {SYS_connect, NULL, 0, POLLOUT, 0},
};

/* The kernel resumes these by way of restart_syscall, for which a seccomp filter may kill. */
static const CallKind kinds_under_filter[] = {
    {SYS_poll, shorten_milliseconds, 2, 0, 0},
    {SYS_nanosleep, shorten_sleep, 0, 0, 0},
    {SYS_clock_nanosleep, shorten_sleep, 2, 0, 0},
    {SYS_futex, shorten_futex, 3, 0, 0},
};

static const CallKind *find_kind(pid_t tid, int64_t number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i].number == number)
            return &kinds[i];
    }
    for (size_t i = 0; tid && i < G_N_ELEMENTS(kinds_under_filter); i++) {
        if (kinds_under_filter[i].number == number && thread_is_sandboxed(tid))
            return &kinds_under_filter[i];
    }
    return NULL;
}

bool remainder_is_possible(pid_t tid, int64_t number)
{
    return find_kind(tid, number);
}

/* A socket's timeout is no argument of the call, so what is left of it is spent in poll. */
static bool add_socket_timeout(const CallKind *kind, CutCall *call, Remainder *remainder)
{
    struct timeval timeout;
    int option = kind->direction == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO;
    if (!kind->direction || message_flags(kind, call) & MSG_DONTWAIT ||
        !read_socket_option(call, option, &timeout, sizeof timeout) ||
        (!timeout.tv_sec && !timeout.tv_usec) || timeout.tv_sec > INT_MAX / 1000 - 1 ||
        thread_is_sandboxed(call->tid))
        return false;
    struct pollfd wanted = {(int)call->arguments[0], kind->direction, 0};
    remainder->poll_ms = milliseconds_left(call, timeout.tv_sec * 1000 + timeout.tv_usec / 1000);
    remainder->late_result = kind->number == SYS_connect ? -EINPROGRESS : -EAGAIN;
    return replace(call, &remainder->poll_address, &wanted, sizeof wanted);
}

bool remainder_find(CutCall *call, Remainder *remainder)
{
    const CallKind *kind = find_kind(call->needs_restart_syscall ? call->tid : 0, call->number);
    if (!kind)
        return false;
    *remainder = (Remainder){0};
    memcpy(remainder->arguments, call->arguments, sizeof call->arguments);
    bool is_shorter = kind->shorten && kind->shorten(kind, call, remainder->arguments);
    if (call->done && !is_shorter)
        return false;
    return add_socket_timeout(kind, call, remainder) || is_shorter;
}
