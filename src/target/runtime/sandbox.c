/* Notices a seccomp filter before it goes in. If the filter could kill the title for one of the
 * runtime's system calls, the runtime makes none from then on. */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <sys/mman.h>
#include <unistd.h>

#include "protocol/seccomp.h"
#include "protocol/seccomp_filter.h"
#include "target/runtime/imports.h"
#include "target/runtime/thread.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* The runtime goes wrong if one of these fails. */
static const int needed_calls[] = {SYS_getpid, SYS_gettid,       SYS_rt_sigprocmask, SYS_futex,
                                   SYS_mmap,   SYS_munmap,       SYS_mremap,         SYS_madvise,
                                   SYS_close,  SYS_clock_gettime};
/* These may fail with an errno. */
static const int optional_calls[] = {
    SYS_prctl,     SYS_munlock,    SYS_openat,  SYS_read,       SYS_write,     SYS_getdents64,
    SYS_fstat,     SYS_newfstatat, SYS_fchmod,  SYS_unlinkat,   SYS_getrandom, SYS_geteuid,
    SYS_socket,    SYS_connect,    SYS_sendmsg, SYS_getsockopt, SYS_fcntl,     SYS_memfd_create,
    SYS_ftruncate, SYS_prlimit64,  SYS_shmget,  SYS_shmat,      SYS_shmctl,    SYS_clock_nanosleep};

static void *next_prctl;
static void *next_syscall;

static bool filter_spares_runtime(const struct sock_fprog *filter)
{
    bool spares = true;
    for (size_t index = 0; spares && index < COUNT_OF(needed_calls); index++)
        spares = filter_spares(filter, needed_calls[index], next_syscall, false);
    for (size_t index = 0; spares && index < COUNT_OF(optional_calls); index++)
        spares = filter_spares(filter, optional_calls[index], next_syscall, true);
    return spares;
}

static void leave_mark_for_recorders(void)
{
    int fd = memfd_create(TITLE_SANDBOX_MARK, MFD_CLOEXEC);
    if (fd < 0)
        return;
    (void)!mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    close(fd);
}

static void prepare_for(SeccompRequest request)
{
    Shelter shelter;
    bool is_strict = request.mode == SECCOMP_MODE_STRICT;
    if (request.mode == SECCOMP_MODE_DISABLED || process_is_sandboxed() ||
        (!is_strict && filter_spares_runtime(request.filter)) || !process_lock(&shelter))
        return;
    if (!process_is_sandboxed()) {
        /* The last chance to join a recorder. The strict mode forbids even reading the TSC. */
        session_update(false);
        if (is_strict)
            session_abandon();
        if (session.header) {
            thread_map_spares();
            buffer_map_whole();
        }
        leave_mark_for_recorders();
        process_enter_sandbox();
        session_update(true);
    }
    process_unlock(&shelter);
    process_await_shelters();
    errno = shelter.error;
}

/* `*next` gets the function that comes after this library's; or, if libc comes first, libc's. */
static void find_next(const char *name, void **next)
{
    int error = errno;
    void *found = dlsym(RTLD_NEXT, name);
    if (!found) {
        dlerror();
        found = dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), name);
    }
    __atomic_store_n(next, found, __ATOMIC_RELEASE);
    errno = error;
}

/* Another library's constructor may call one of the two before this library's has run. */
static void find_next_functions(void)
{
    find_next("prctl", &next_prctl);
    find_next("syscall", &next_syscall);
}

/* From runtime_sandbox.S. */
extern __attribute__((visibility("hidden"))) char own_prctl[], own_syscall[];

/* The loader binds the title to libc's functions where libc comes first in the order of lookup:
 * when this library is a dependency of another, or came by dlopen. */
__attribute__((constructor)) static void stand_in_front_of_libc(void)
{
    int error = errno;
    find_next_functions();
    if (dlsym(RTLD_DEFAULT, "prctl") == next_prctl)
        imports_redirect("prctl", own_prctl);
    if (dlsym(RTLD_DEFAULT, "syscall") == next_syscall)
        imports_redirect("syscall", own_syscall);
    errno = error;
}

/* For runtime_sandbox.S. */
void *sandbox_before_syscall(long number, uint32_t first, uint32_t second, const void *third);
void *sandbox_before_prctl(uint32_t option, uint32_t second, const void *third);

void *sandbox_before_syscall(long number, uint32_t first, uint32_t second, const void *third)
{
    if (!__atomic_load_n(&next_syscall, __ATOMIC_ACQUIRE))
        find_next_functions();
    prepare_for(seccomp_request_of(number, first, second, third));
    return next_syscall;
}

void *sandbox_before_prctl(uint32_t option, uint32_t second, const void *third)
{
    sandbox_before_syscall(SYS_prctl, option, second, third);
    return next_prctl;
}
