/* Installs a seccomp filter after start-up, and then reports events and allocates in every way that
 * leads Tickscope's libraries onto a slow path: sandboxes_itself FILTER. It waits for a line on
 * stdin before the work, and for another after it. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pix3.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../other_stack.h"

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(action)
#define PROGRAM(array) (&(struct sock_fprog){sizeof(array) / sizeof *(array), array})

/* What this program needs by itself. libc blocks signals with a `how` of 0 to 2. */
static struct sock_filter allow_list[] = {
    LOAD_NUMBER,
    ON(read, ALLOW),
    ON(write, ALLOW),
    ON(exit, ALLOW),
    ON(exit_group, ALLOW),
    ON(brk, ALLOW),
    ON(mmap, ALLOW),
    ON(munmap, ALLOW),
    ON(mprotect, ALLOW),
    ON(madvise, ALLOW),
    ON(clone, ALLOW),
    ON(clone3, ALLOW),
    ON(wait4, ALLOW),
    ON(futex, ALLOW),
    ON(rseq, ALLOW),
    ON(set_robust_list, ALLOW),
    ON(rt_sigaction, ALLOW),
    ON(rt_sigreturn, ALLOW),
    ON(setitimer, ALLOW),
    ON(getrandom, ALLOW),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigprocmask, 0, 3),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
    BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, SIG_SETMASK, 1, 0),
    RETURN(ALLOW),
    RETURN(KILL_PROCESS)};
static struct sock_filter deny_list[] = {LOAD_NUMBER, ON(reboot, KILL_PROCESS), RETURN(ALLOW)};

static void *volatile kept;
static volatile int signal_count;

static void step(const char *reply)
{
    char letter = 0;
    if (write(STDOUT_FILENO, reply, strlen(reply)) < 0)
        abort();
    while (letter != '\n' && read(STDIN_FILENO, &letter, 1) == 1)
        continue;
}

static void allocate(void)
{
    free(kept = malloc(1234));
}

static void *work(void *unused)
{
    tickscope_name_thread("worker");
    for (int index = 0; index < 2000; index++) {
        PIXScopedEvent(0, "job %d", index);
    }
    free(kept = malloc(4321));
    call_on_other_stack(allocate);
    return unused;
}

static void report_signal(int number)
{
    PIXScopedEvent(0, "signal %d", number);
    signal_count++;
}

static void churn_under_signals(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = report_signal, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int index = 0; index < 300000; index++) {
        PIXScopedEvent(0, "churn");
        free(kept = malloc(57));
    }
    signal(SIGALRM, SIG_IGN);
}

static void use_strict_mode(void)
{
    PIXSetMarker(0, "before");
    allocate();
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    PIXSetMarker(0, "after");
    allocate();
    step("done\n");
    syscall(SYS_exit, 0);
}

int main(int argc, char **argv)
{
    const char *filter = argc > 1 ? argv[1] : "";
    if (strcmp(filter, "strict") == 0)
        use_strict_mode();
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (strcmp(filter, "prctl") == 0
            ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(allow_list))
            : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                      strcmp(filter, "harmless") == 0 ? PROGRAM(deny_list) : PROGRAM(allow_list)))
        return 2;
    PIXSetMarker(0, "sandboxed");
    step("ready\n");

    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    }
    int status = 0;
    if (fork() == 0) {
        PIXSetMarker(0, "child");
        _exit(0);
    }
    wait(&status);
    churn_under_signals();
    step("done\n");
    PIXSetMarker(0, "last");
    return status != 0 || PIXGetCaptureState() > PIX_CAPTURE_TIMING;
}
