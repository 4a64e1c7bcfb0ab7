#include "instrument/patch/inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "instrument/patch/safe_point.h"
#include "instrument/patch/setuid.h"
#include "os/descriptor.h"
#include "symbols/binary/elf_file.h"

#define SEARCH_PATIENCE_NS (10 * SECOND_NS)
#define STOP_PATIENCE_NS (500 * MILLISECOND_NS)
#define RETRY_REST_US 200
#define LOADER_REST_US 2000
#define STACK_ROOM_BYTES (32 * 1024)

/* After this long, a thread will do whose stack is a fiber's, or cannot be followed to its root. */
#define STRICT_SEARCH_NS (300 * MILLISECOND_NS)

static bool refuse_static(const char *path, GError **error)
{
    return error_set(error,
                     "cannot hook %s: it is linked statically, so the hooks' library cannot be "
                     "loaded into it; link it dynamically, or take a timing capture",
                     path);
}

bool inject_check_program(const char *name, GError **error)
{
    g_autofree char *path = g_find_program_in_path(name);
    if (path && setuid_forbids_tracing(path))
        return error_set(error,
                         "cannot hook %s: it is setuid or setgid, or has file capabilities, and "
                         "would lose them; record as root, or take a timing capture",
                         name);
    g_autoptr(Binary) binary = path ? binary_open(path) : NULL;
    g_autoptr(Elf) elf = binary ? elf_file_read(binary->fd) : NULL;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_INTERP)
            return true;
    }
    return !elf || refuse_static(name, error);
}

bool inject_check_loader(const Target *target, GError **error)
{
    const Library *executable = target->libraries->len ? target->libraries->pdata[0] : NULL;
    if (!executable || !target_is_alive(target))
        return tracee_explain_refusal(target->pid, target->live_tid, ESRCH, error);
    if (executable->binary->fd < 0)
        return error_set(error, "cannot hook %s: %s", executable->file.path,
                         executable->binary->problem);
    if (!target->loader_address)
        return refuse_static(executable->file.path, error);
    if (!library_export(target_loader(target), "_rtld_global").start)
        return error_set(error, "cannot hook %s: it does not use glibc; take a timing capture",
                         executable->file.path);
    return true;
}

static bool loader_rests(const Target *target)
{
    struct r_debug debug;
    uint64_t address = library_export(target_loader(target), "_r_debug").start;
    return target_libc(target) && target_read(target, address, &debug, sizeof debug) &&
           debug.r_state == RT_CONSISTENT;
}

bool inject_await_loader(Target *target, GError **error)
{
    int64_t deadline_ns = clock_now_ns() + SEARCH_PATIENCE_NS;
    bool rests = false;
    while (!rests && inject_check_loader(target, error)) {
        rests = loader_rests(target) || clock_now_ns() >= deadline_ns;
        if (!rests) {
            /* A thread that called exec as it was seized stops before its loader has run. */
            tracer_release_stragglers();
            g_usleep(LOADER_REST_US);
        }
        target_refresh(target);
    }
    return rests;
}

/* Borrowing a thread writes below its stack pointer, where a fiber's stack may have no room. libc
 * keeps a thread's own data at the top of the stack that it made. */
static bool is_on_own_stack(const Target *target, const ThreadRegisters *registers)
{
    const Region *stack = ranges_find(target->regions, registers->sp);
    return stack && (g_str_equal(stack->path, "[stack]") ||
                     (range_holds(&stack->range, registers->thread_pointer) &&
                      registers->sp - stack->range.start >= STACK_ROOM_BYTES));
}

/* With `safe_points`, only a thread that they accept. */
static bool hold_thread(Target *target, SafePoints *safe_points, Tracee *tracee, GError **error)
{
    int64_t start_ns = clock_now_ns();
    while (clock_now_ns() - start_ns < SEARCH_PATIENCE_NS &&
           !(safe_points && tracer_is_cancelled())) {
        if (!target_is_alive(target))
            return tracee_explain_refusal(target->pid, target->pid, ESRCH, error);
        g_autoptr(GArray) tids = procfs_threads(target->pid);
        target_read_regions(target);
        FOR_EACH (const pid_t, tid, tids) {
            int failure = tracee_seize(tracee, target->pid, *tid, 0);
            if (failure == ESRCH)
                continue;
            if (failure)
                return tracee_explain_refusal(target->pid, *tid, failure, error);
            tracee_interrupt(tracee);
            bool strict = clock_now_ns() - start_ns < STRICT_SEARCH_NS;
            if (tracee_wait_until_held(tracee, clock_now_ns() + STOP_PATIENCE_NS) &&
                target_is_alive(target) &&
                (!strict || is_on_own_stack(target, &tracee->registers)) &&
                (!safe_points || safe_points_accept(safe_points, &tracee->registers, strict)))
                return true;
            tracee_release(tracee);
        }
        g_usleep(RETRY_REST_US);
    }
    return error_set(error,
                     "cannot hook %d: none of its threads came to a place where a library can be "
                     "loaded safely; launch it with \"tickscope record -- PROGRAM\"",
                     target->pid);
}

bool inject_hold_any_thread(Target *target, Tracee *tracee, GError **error)
{
    return hold_thread(target, NULL, tracee, error);
}

static bool explain_failure(Remote *remote, const char *path, GError **error)
{
    uint64_t dlerror_address = library_export(target_libc(remote->target), "dlerror").start;
    int64_t text_address = dlerror_address ? remote_call(remote, dlerror_address, ARGUMENTS(0)) : 0;
    char text[512] = "the call did not succeed";
    if (text_address > 0)
        target_read_some(remote->target, text_address, text, sizeof text - 1);
    return error_set(error,
                     "cannot hook %d: it cannot load %s (%s); install a Tickscope that was built "
                     "for its C library",
                     remote->target->pid, path, text);
}

/* Where the thread keeps what dlerror returns, which is beside its errno; 0 before glibc 2.34. */
static uint64_t find_last_error(const Library *libc, uint64_t errno_address)
{
    uint64_t place = library_export(libc, "__libc_dlerror_result").start;
    uint64_t errno_place = library_export(libc, "errno").start;
    return place && errno_place ? errno_address + place - errno_place : 0;
}

static bool call_dlopen(Remote *remote, const char *path, GError **error)
{
    const Target *target = remote->target;
    const Library *libc = target_libc(target);
    /* Before glibc 2.34, dlopen was in a library that not every program loads. */
    uint64_t function = library_export(libc, "dlopen").start;
    if (!function)
        function = library_export(libc, "__libc_dlopen_mode").start;
    uint64_t find_errno = library_export(libc, "__errno_location").start;
    uint64_t path_address = remote_push(remote, path, strlen(path) + 1);
    if (!function || !find_errno || !path_address)
        return error_set(error, "cannot hook %d: its C library has no dlopen that can be called",
                         target->pid);

    int own_errno = 0;
    uint64_t errno_address = remote_call(remote, find_errno, ARGUMENTS(0));
    target_read(target, errno_address, &own_errno, sizeof own_errno);
    /* dlopen frees the thread's last error, which the title may be about to read. */
    uint64_t own_error = 0;
    uint64_t error_address = find_last_error(libc, errno_address);
    target_read(target, error_address, &own_error, sizeof own_error);
    target_write(target, error_address, &(uint64_t){0}, sizeof own_error);
    bool loaded = remote_call(remote, function, ARGUMENTS(path_address, RTLD_NOW)) > 0 ||
                  explain_failure(remote, path, error);
    target_write(target, error_address, &own_error, sizeof own_error);
    target_write(target, errno_address, &own_errno, sizeof own_errno);
    return loaded;
}

bool inject_can_reach(Remote *remote, const char *path)
{
    g_autofree char *there = g_strdup_printf("/proc/%d/root%s", remote->tracee->tid, path);
    struct stat ours;
    struct stat theirs;
    return stat(path, &ours) == 0 && stat(there, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino &&
           remote_syscall(remote, SYS_access,
                          ARGUMENTS(remote_push(remote, path, strlen(path) + 1), R_OK)) == 0;
}

static bool copy_to_title(const Remote *remote, const char *path, int title_fd)
{
    int from = open(path, O_RDONLY | O_CLOEXEC);
    int to = descriptor_take_memfd(remote->tracee->tid, title_fd);
    ssize_t count;
    while ((count = sendfile(to, from, NULL, INT_MAX)) > 0)
        continue;
    close(from);
    close(to);
    return count == 0;
}

static bool load_copy(Remote *remote, const char *path, GError **error)
{
    const char *name = strrchr(path, '/') + 1;
    int64_t fd =
        remote_syscall(remote, SYS_memfd_create,
                       ARGUMENTS(remote_push(remote, name, strlen(name) + 1), MFD_CLOEXEC));
    /* The loader takes a path that it has seen before for the same file, so this one is spelt as no
     * other is. */
    g_autofree char *slashes = g_strnfill(remote->target->load_count % 1024 + 2, '/');
    g_autofree char *copy_path = g_strdup_printf("/proc/thread-self/fd%s%ld", slashes, fd);
    bool loaded = fd >= 0 && copy_to_title(remote, path, (int)fd)
                      ? call_dlopen(remote, copy_path, error)
                      : error_set(error,
                                  "cannot hook %d: it can neither read %s nor be given a copy; "
                                  "check that the install is whole",
                                  remote->target->pid, path);
    remote_syscall(remote, SYS_close, ARGUMENTS(fd));
    return loaded;
}

bool inject_library(Target *target, const char *path, Tracee *tracee, GError **error)
{
    g_autoptr(SafePoints) safe_points = safe_points_new(target);
    if (!hold_thread(target, safe_points, tracee, error))
        return false;
    Remote remote;
    bool loaded = remote_begin(&remote, target, tracee, error);
    if (loaded) {
        loaded = inject_can_reach(&remote, path) ? call_dlopen(&remote, path, error)
                                                 : load_copy(&remote, path, error);
        remote_end(&remote);
    }
    if (loaded)
        target_refresh(target);
    else
        tracee_release(tracee);
    return loaded;
}
