/* What glibc has gained since 2.31, for the programs of the tarball. They load this library before
 * libc, so its functions serve on a new glibc too. No title loads it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* This library may itself need no new version of a symbol. */
__asm__(".symver dlvsym, dlvsym@GLIBC_2.2.5");
__asm__(".symver signal_names, sys_sigabbrev@GLIBC_2.3.3");
__asm__(".symver signal_texts, _sys_siglist@GLIBC_2.3.3");
extern const char *const signal_names[NSIG], *const signal_texts[NSIG];

#define OF_GLIBC(name, version) ((__typeof__(&(name)))dlvsym(RTLD_NEXT, #name, version))

/* glibc's headers give these functions their names, and other names to their parameters. */
// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-parameter-name)

typedef void Constructor(int count, char **arguments, char **environment);
int __libc_start_main(void *main, int count, char **arguments, Constructor *construct, void *unused,
                      void *loader_finish, void *stack_end);

static void run_constructors(int count, char **arguments, char **environment)
{
    const struct link_map *program = _r_debug.r_map;
    Constructor **constructors = NULL;
    size_t size_bytes = 0;
    for (const ElfW(Dyn) *entry = program->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_INIT_ARRAY)
            constructors = (Constructor **)(program->l_addr + entry->d_un.d_ptr);
        if (entry->d_tag == DT_INIT_ARRAYSZ)
            size_bytes = entry->d_un.d_val;
    }
    for (size_t i = 0; constructors && i < size_bytes / sizeof *constructors; i++)
        constructors[i](count, arguments, environment);
}

/* Before glibc 2.34, a program brought the function that runs its constructors. */
int __libc_start_main(void *main, int count, char **arguments, Constructor *construct, void *unused,
                      void *loader_finish, void *stack_end)
{
    return OF_GLIBC(__libc_start_main, "GLIBC_2.2.5")(main, count, arguments,
                                                      construct ? construct : run_constructors,
                                                      unused, loader_finish, stack_end);
}

char __libc_single_threaded;

#define STAT_FUNCTIONS(bits)                                                                       \
    int fstatat##bits(int folder_fd, const char *path, struct stat##bits *status, int flags)       \
    {                                                                                              \
        return (int)syscall(SYS_newfstatat, folder_fd, path, status, flags);                       \
    }                                                                                              \
    int stat##bits(const char *path, struct stat##bits *status)                                    \
    {                                                                                              \
        return fstatat##bits(AT_FDCWD, path, status, 0);                                           \
    }                                                                                              \
    int lstat##bits(const char *path, struct stat##bits *status)                                   \
    {                                                                                              \
        return fstatat##bits(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);                         \
    }                                                                                              \
    int fstat##bits(int fd, struct stat##bits *status)                                             \
    {                                                                                              \
        return (int)syscall(SYS_fstat, fd, status);                                                \
    }
STAT_FUNCTIONS()
STAT_FUNCTIONS(64)

int close_range(unsigned first_fd, unsigned last_fd, int flags)
{
    return (int)syscall(SYS_close_range, first_fd, last_fd, flags);
}

void closefrom(int first_fd)
{
    close_range((unsigned)first_fd, ~0U, 0);
}

int pidfd_open(pid_t pid, unsigned flags)
{
    return (int)syscall(SYS_pidfd_open, pid, flags);
}

int pidfd_getfd(int pidfd, int fd, unsigned flags)
{
    return (int)syscall(SYS_pidfd_getfd, pidfd, fd, flags);
}

int pidfd_send_signal(int pidfd, int number, siginfo_t *details, unsigned flags)
{
    return (int)syscall(SYS_pidfd_send_signal, pidfd, number, details, flags);
}

const char *sigabbrev_np(int number)
{
    return number > 0 && number < NSIG ? signal_names[number] : NULL;
}

const char *sigdescr_np(int number)
{
    return number > 0 && number < NSIG ? signal_texts[number] : NULL;
}

/* A reference without a version would get the first of these, for which a timer_t is an int. */
int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    return OF_GLIBC(timer_create, "GLIBC_2.3.3")(clock, event, timer);
}

int timer_settime(timer_t timer, int flags, const struct itimerspec *next, struct itimerspec *old)
{
    return OF_GLIBC(timer_settime, "GLIBC_2.3.3")(timer, flags, next, old);
}

int timer_delete(timer_t timer)
{
    return OF_GLIBC(timer_delete, "GLIBC_2.3.3")(timer);
}

// NOLINTEND(*-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-parameter-name)
