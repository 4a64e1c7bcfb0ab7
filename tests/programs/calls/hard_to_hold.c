/* Does things that are hard on a recorder. It obeys commands, from its arguments and then from
 * stdin, and answers each with a line. After "sandbox", getpid, gettid, memfd_create and
 * restart_syscall are fatal. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define FORBID(name)                                                                               \
    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)

static long obey(char *line);

KEPT long work(char *count)
{
    return atol(count) * 2;
}

KEPT long traced(char *commands)
{
    long result = 0;
    for (char *command; (command = strsep(&commands, ";"));)
        result = obey(command);
    return result;
}

static long install_filter(char *way)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        FORBID(getpid),
        FORBID(gettid),
        FORBID(memfd_create),
        FORBID(restart_syscall),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (strcmp(way, "prctl") == 0)
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    if (strcmp(way, "seccomp") == 0)
        return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter);
    long result = SYS_seccomp;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)SECCOMP_SET_MODE_FILTER), "S"(0L), "d"(&filter)
                     : "rcx", "r11", "memory");
    return result;
}

static long load(char *path)
{
    return dlopen(path, RTLD_NOW) == NULL;
}

static long replace(char *path)
{
    return execl(path, path, "user", NULL);
}

static long show_user(char *unused)
{
    (void)unused;
    return geteuid();
}

static long doze(char *milliseconds)
{
    return poll(NULL, 0, atoi(milliseconds));
}

static long lock_memory(char *unused)
{
    (void)unused;
    return mlockall(MCL_CURRENT);
}

/* Makes system calls until stdin has something. */
static long spin(char *unused)
{
    (void)unused;
    puts("spinning");
    while (!poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1))
        continue;
    return 0;
}

static long in_fork(char *commands)
{
    int status;
    if (fork() == 0)
        _exit((int)traced(commands));
    wait(&status);
    return status;
}

static void *obey_here(void *command)
{
    return (void *)obey(command);
}

static long in_thread(char *command)
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, obey_here, command);
    pthread_join(thread, &result);
    return (long)result;
}

static ucontext_t fiber, outside;

KEPT void on_fiber(void)
{
    work("1");
}

static long switch_to_fiber(char *unused)
{
    (void)unused;
    makecontext(&fiber, on_fiber, 0);
    return swapcontext(&outside, &fiber);
}

static void *serve(void *unused)
{
    for (char line[4096]; fgets(line, sizeof line, stdin);)
        printf("%ld\n", obey(strtok(line, "\n")));
    exit(0);
    return unused;
}

static long end_main_thread(char *unused)
{
    pthread_create(&(pthread_t){0}, NULL, serve, NULL);
    pthread_exit(unused);
}

static long obey(char *line)
{
    static const struct {
        const char *name;
        long (*obey)(char *argument);
    } commands[] = {{"work", work},
                    {"traced", traced},
                    {"sandbox", install_filter},
                    {"load", load},
                    {"exec", replace},
                    {"user", show_user},
                    {"doze", doze},
                    {"lock", lock_memory},
                    {"spin", spin},
                    {"fork", in_fork},
                    {"thread", in_thread},
                    {"fiber", switch_to_fiber},
                    {"end-main", end_main_thread}};
    const char *name = strsep(&line, " ");
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].obey(line);
    }
    return -1;
}

int main(int count, char **arguments)
{
    char fiber_stack[65536];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = sizeof fiber_stack};
    fiber.uc_link = &outside;
    setlinebuf(stdout);
    for (int i = 1; i < count; i++)
        printf("%ld\n", obey(arguments[i]));
    serve(NULL);
}
