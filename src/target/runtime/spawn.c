#include "target/runtime/spawn.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/runtime/process.h"

#define STACK_BYTES (256 * 1024)

/* Lies at the bottom of the go-between's stack. */
typedef struct Launch {
    char path[PATH_MAX];
    char *const *arguments;
    char **environment;
    int control_fd;
    bool stays;
} Launch;

static bool try_folder(char *path, const char *folder, size_t size, const char *rest)
{
    return snprintf(path, PATH_MAX, "%.*s%s/tickscope", (int)size, folder, rest) < PATH_MAX &&
           folder[0] == '/' && access(path, X_OK) == 0;
}

static bool find_recorder(char *path)
{
    static const char anchor;
    Dl_info info;
    void *library;
    char origin[PATH_MAX];
    if (dladdr1(&anchor, &info, &library, RTLD_DL_LINKMAP) &&
        dlinfo(library, RTLD_DI_ORIGIN, origin) == 0 &&
        (try_folder(path, origin, strlen(origin), "/../bin") ||
         try_folder(path, origin, strlen(origin), "")))
        return true;
    for (const char *folders = getenv("PATH"); folders && *folders;) {
        size_t size = strcspn(folders, ":");
        if (try_folder(path, folders, size, ""))
            return true;
        folders += size + (folders[size] == ':');
    }
    return false;
}

/* The title's, without the overlays, sanitizers and bundled libraries that are meant for it. */
static char **make_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **environment = calloc(count + 1, sizeof *environment);
    for (size_t index = 0, kept = 0; environment && index < count; index++) {
        if (strncmp(environ[index], "LD_", 3) != 0)
            environment[kept++] = environ[index];
    }
    return environment;
}

/* The go-between shares the title's memory and the calling thread's TLS, so from here to
 * spawn_recorder there are only raw system calls, which no preloaded library can intercept. */

static void leave_the_title_behind(int control_fd)
{
    static const struct {
        unsigned long fields[4];
    } default_action;
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &default_action, NULL, sizeof(long));
    syscall(SYS_setsid); /* out of reach of the terminal's Ctrl-C */
    syscall(SYS_prctl, PR_SET_NAME, "tickscope");

    /* The calling thread may be pinned, or have a real-time priority. */
    unsigned long all_cores[16];
    memset(all_cores, 0xff, sizeof all_cores);
    syscall(SYS_sched_setaffinity, 0, sizeof all_cores, all_cores);
    syscall(SYS_sched_setscheduler, 0, SCHED_OTHER, &(struct sched_param){0});

    syscall(SYS_dup2, control_fd, SPAWN_CONTROL_FD);
    syscall(SYS_fcntl, SPAWN_CONTROL_FD, F_SETFD, 0);
    syscall(SYS_close_range, SPAWN_CONTROL_FD + 1, ~0U, 0);
    syscall(SYS_close_range, 0, SPAWN_CONTROL_FD - 1, 0);
    for (int fd = 0; fd < SPAWN_CONTROL_FD; fd++)
        syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
}

static int become_recorder(void *argument)
{
    const Launch *launch = argument;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(long){0}, NULL, sizeof(long));
    syscall(SYS_execve, launch->path, launch->arguments, launch->environment);
    return 127;
}

/* The calling thread may be gone, and its canary with it, by the time that this returns. */
__attribute__((no_stack_protector)) static int go_between(void *argument)
{
    Launch *launch = argument;
    bool stays = launch->stays;
    leave_the_title_behind(launch->control_fd);
    pid_t recorder = clone(become_recorder, (char *)launch + STACK_BYTES / 2,
                           CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
    syscall(SYS_close, SPAWN_CONTROL_FD);
    if (stays && recorder > 0)
        syscall(SYS_wait4, recorder, NULL, 0, NULL);
    return 0;
}

bool spawn_recorder(Spawn *spawn, char *const *arguments, int control_fd)
{
    if (getauxval(AT_SECURE)) /* the environment is not the title's to trust */
        return false;
    Launch *launch = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (launch == MAP_FAILED)
        return false;
    *spawn = (Spawn){.stack = launch};
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    launch->stays = is_subreaper || getpid() == 1;
    launch->arguments = arguments;
    launch->control_fd = control_fd;
    launch->environment = make_environment();
    if (launch->environment && find_recorder(launch->path)) {
        /* With no exit signal, wait() and waitpid(-1) do not see it either. */
        Shelter shelter;
        shelter_enter(&shelter);
        pid_t pid = clone(go_between, (char *)launch + STACK_BYTES, CLONE_VM, launch);
        shelter_leave(&shelter);
        spawn->go_between = pid > 0 ? pid : 0;
    }
    if (!spawn->go_between)
        spawn_settle(spawn, true);
    return spawn->go_between != 0;
}

void spawn_settle(Spawn *spawn, bool finished)
{
    Launch *launch = spawn->stack;
    if (!launch || (launch->stays && !finished))
        return;
    while (spawn->go_between && waitpid(spawn->go_between, NULL, __WCLONE) < 0 && errno == EINTR)
        continue;
    free(launch->environment);
    munmap(launch, STACK_BYTES);
    *spawn = (Spawn){0};
}
