#include "analysis/scheduling/wait.h"

#include <inttypes.h>

#include "analysis/query/label.h"
#include "store/streams/system_calls.h"

typedef struct SystemCall {
    const char *name;
    const char *reason;
} SystemCall;

#define CALL(name, reason) [SYSTEM_CALL_##name] = {#name, reason}

/* Those that commonly block. */
static const SystemCall system_calls[] = {
    CALL(futex, "lock"),
    CALL(flock, "lock"),
    CALL(semop, "lock"),
    CALL(semtimedop, "lock"),
    CALL(nanosleep, "sleep"),
    CALL(clock_nanosleep, "sleep"),
    CALL(poll, "poll"),
    CALL(ppoll, "poll"),
    CALL(select, "poll"),
    CALL(pselect6, "poll"),
    CALL(epoll_wait, "poll"),
    CALL(epoll_pwait, "poll"),
    CALL(epoll_pwait2, "poll"),
    CALL(io_uring_enter, "poll"),
    CALL(io_getevents, "poll"),
    CALL(read, "read"),
    CALL(pread64, "read"),
    CALL(readv, "read"),
    CALL(preadv, "read"),
    CALL(msgrcv, "read"),
    CALL(mq_timedreceive, "read"),
    CALL(write, "write"),
    CALL(pwrite64, "write"),
    CALL(writev, "write"),
    CALL(pwritev, "write"),
    CALL(sendfile, "write"),
    CALL(splice, "write"),
    CALL(fsync, "disk"),
    CALL(fdatasync, "disk"),
    CALL(sync, "disk"),
    CALL(msync, "disk"),
    CALL(accept, "network"),
    CALL(accept4, "network"),
    CALL(connect, "network"),
    CALL(recvfrom, "network"),
    CALL(recvmsg, "network"),
    CALL(recvmmsg, "network"),
    CALL(sendto, "network"),
    CALL(sendmsg, "network"),
    CALL(sendmmsg, "network"),
    CALL(wait4, "child"),
    CALL(waitid, "child"),
    CALL(vfork, "child"),
    CALL(pause, "signal"),
    CALL(rt_sigsuspend, "signal"),
    CALL(rt_sigtimedwait, "signal"),
    CALL(clone, NULL),
    CALL(clone3, NULL),
    CALL(execve, NULL),
    CALL(exit, NULL),
    CALL(exit_group, NULL),
    CALL(open, NULL),
    CALL(openat, NULL),
    CALL(close, NULL),
    CALL(unlink, NULL),
    CALL(ioctl, NULL),
    CALL(fcntl, NULL),
    CALL(mmap, NULL),
    CALL(munmap, NULL),
    CALL(mprotect, NULL),
    CALL(madvise, NULL),
    CALL(brk, NULL),
    CALL(sched_yield, NULL),
    CALL(sched_setaffinity, NULL),
    CALL(restart_syscall, NULL),
};

static SystemCall system_call_of(const ThreadStateRow *row)
{
    uint64_t number = row->system_call;
    return number < G_N_ELEMENTS(system_calls) ? system_calls[number] : (SystemCall){0};
}

const char *wait_system_call(const Filter *filter, const ThreadStateRow *row)
{
    if (row->system_call <= 0)
        return NULL;
    if (row->system_call / SYSTEM_CALL_OTHER_I386 == 1)
        return label_printf(filter, "32-bit system call %" PRId64,
                            row->system_call - SYSTEM_CALL_OTHER_I386);
    const char *name = system_call_of(row).name;
    return name ? name : label_printf(filter, "system call %" PRId64, row->system_call - 1);
}

const char *wait_reason(const ThreadStateRow *row)
{
    if (row->state == THREAD_RUNNING)
        return NULL;
    if (row->state == THREAD_READY)
        return "core";
    if (row->wait_flags & WAIT_STOPPED)
        return "stopped";
    if (row->wait_flags & WAIT_FOR_DISK)
        return "disk";
    if (system_call_of(row).reason)
        return system_call_of(row).reason;
    return row->wait_flags & WAIT_UNINTERRUPTIBLE ? "kernel" : "other";
}

static bool is_plumbing(Capture *capture, const StackEntry *entry)
{
    static const char *const modules[] = {"libc.so",      "libc-2.",   "libpthread", "libstdc++",
                                          "libc++",       "ld-linux",  "ld-musl",    "[vdso]",
                                          "libtickscope", "libvulkan", "libvk_",     "libVkLayer"};
    static const char *const functions[] = {"std::", "__gnu_cxx::", "__gthread"};
    const char *module = label_module(capture, entry->frame->module_id);
    const char *function = capture_function(capture, entry->location->function_id)->name;
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++)
        found |= g_str_has_prefix(module, modules[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        found |= g_str_has_prefix(function, functions[i]);
    return found;
}

/* 2 for the program's own code, 1 for its libraries' plumbing, 0 for the kernel. */
static int interest_of(Capture *capture, const StackEntry *entry)
{
    if (capture_module(capture, entry->frame->module_id)->kind == MODULE_KERNEL)
        return 0;
    return is_plumbing(capture, entry) ? 1 : 2;
}

const char *wait_function(const Filter *filter, int64_t stack_id, int64_t *function_id)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    capture_expand_stack(filter->capture, stack_id, entries);
    const StackEntry *best = NULL;
    int best_interest = -1;
    for (guint i = 0; i < entries->len && best_interest < 2; i++) {
        const StackEntry *entry = &g_array_index(entries, StackEntry, i);
        int interest = interest_of(filter->capture, entry);
        if (interest > best_interest) {
            best = entry;
            best_interest = interest;
        }
    }
    *function_id = best ? best->location->function_id : 0;
    return best ? label_stack_entry(filter, best) : NULL;
}

const char *wait_waker(const Filter *filter, const ThreadStateRow *row)
{
    switch (row->waker_kind) {
    case WAKER_THREAD:
        return row->waker_thread_id ? label_thread(filter, row->waker_thread_id)
                                    : "a thread outside the capture";
    case WAKER_INTERRUPT:
        return "interrupt";
    case WAKER_TIMER:
        return "timer";
    default:
        return NULL;
    }
}
