/* Does, for a third of a second of its own time, something that a sampler could upset. Exits with 0
 * if all went as it does undisturbed. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define BLOCK_BYTES (1 << 20)

static volatile long sink;
static char block[BLOCK_BYTES];

static int has_time(void)
{
    return clock() < CLOCKS_PER_SEC / 3;
}

__attribute__((noinline)) static void work(void)
{
    for (int i = 0; i < 50000; i++)
        sink += i;
}

static void work_long(void)
{
    while (has_time())
        work();
}

/* A signal's frame would not fit, and would overwrite the pattern. */
static void fiber(void)
{
    static char memory[16384];
    static ucontext_t home, small;
    size_t stack_bytes = 512, below_bytes = sizeof memory - stack_bytes;
    memset(memory, 0x5a, sizeof memory);
    while (has_time()) {
        getcontext(&small);
        small.uc_stack = (stack_t){.ss_sp = memory + below_bytes, .ss_size = stack_bytes};
        small.uc_link = &home;
        makecontext(&small, work, 0);
        swapcontext(&home, &small);
    }
    for (size_t i = 0; i < below_bytes; i++)
        assert(memory[i] == 0x5a);
}

static void blocked(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    work_long();
    assert(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
}

static volatile int own_count, other_count;

static void on_signal(int number, siginfo_t *origin, void *context)
{
    (void)context;
    *(number == SIGPROF && origin->si_code == SI_KERNEL ? &own_count : &other_count) += 1;
}

static void sigprof(void)
{
    for (int number = 1; number <= SIGRTMAX; number++)
        sigaction(number, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
                  NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    while (own_count < 30)
        work();
    assert(other_count == 0 && clock() > CLOCKS_PER_SEC / 5);
}

static void *drain(void *fd)
{
    static char taken[1 << 16];
    while (read(*(int *)fd, taken, sizeof taken) > 0)
        continue;
    return NULL;
}

/* A stop makes the first of these fail, and the others return early. */
static void calls(void)
{
    int set = epoll_create1(0), zero = open("/dev/zero", O_RDONLY), ends[2];
    pthread_t reader;
    assert(pipe(ends) == 0 && pthread_create(&reader, NULL, drain, ends) == 0);
    while (has_time()) {
        assert(epoll_wait(set, &(struct epoll_event){0}, 1, 1) == 0);
        assert(read(zero, block, BLOCK_BYTES) == BLOCK_BYTES);
        assert(getrandom(block, BLOCK_BYTES / 4, 0) == BLOCK_BYTES / 4);
        assert(write(ends[1], block, BLOCK_BYTES) == BLOCK_BYTES);
        for (int i = 0; i < 20; i++)
            work();
    }
}

static void forks(void)
{
    for (int status; has_time();) {
        pid_t child = fork();
        if (!child)
            _exit(7);
        for (int i = 0; i < 20; i++)
            work();
        assert(waitpid(-1, &status, WUNTRACED) == child && WEXITSTATUS(status) == 7);
    }
}

static void *work_for_ever(void *unused)
{
    (void)unused;
    for (;;)
        work();
}

static void *start_again(void *unused)
{
    (void)unused;
    for (int i = 0; i < 100; i++)
        work();
    execl("/proc/self/exe", "touchy", "execs", NULL);
    abort();
}

/* The exec comes from a second thread, and kills two that run. */
static void execs(void)
{
    pthread_t thread;
    if (!has_time())
        return;
    pthread_create(&thread, NULL, work_for_ever, NULL);
    pthread_create(&thread, NULL, start_again, NULL);
    work_for_ever(NULL);
}

#define ALLOW(name)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* rt_sigreturn and restart_syscall would kill it. */
static void seccomp(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), ALLOW(clock_gettime),
        ALLOW(clock_nanosleep), ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    while (has_time()) {
        work();
        assert(nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
    }
    _exit(0);
}

/* Until its input ends, it is nearly always in a system call that a stop cuts short. */
static void reads(void)
{
    int zero = open("/dev/zero", O_RDONLY);
    fcntl(0, F_SETFL, O_NONBLOCK);
    while (read(0, block, 1) != 0)
        assert(read(zero, block, BLOCK_BYTES) == BLOCK_BYTES);
    puts("whole");
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"fiber", fiber}, {"blocked", blocked}, {"sigprof", sigprof}, {"calls", calls},
                 {"forks", forks}, {"execs", execs},     {"seccomp", seccomp}, {"reads", reads}};
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (!strcmp(argv[1], cases[i].name))
            return cases[i].run(), 0;
    }
    return 2;
}
