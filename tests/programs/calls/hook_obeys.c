/* Obeys commands, from its arguments and then from stdin, and answers each with a line. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef USE_PIX
#include <pix3.h>
#endif

#define KEPT __attribute__((noipa))

/* Both spend their time past their first byte, and before their fifth. */
__asm__(".text\n"
        ".p2align 4; .globl spin_until; .type spin_until, @function\n"
        "spin_until: .cfi_startproc; xor %eax, %eax; 1: or (%rdi), %eax; jz 1b; ret\n"
        ".cfi_endproc; .size spin_until, . - spin_until\n"
        ".p2align 4; .globl read_late; .type read_late, @function\n"
        "read_late: .cfi_startproc; xor %eax, %eax; mov (%rdi), %eax; add $40, %eax; ret\n"
        ".cfi_endproc; .size read_late, . - read_late\n");
int spin_until(volatile int *flag);
int read_late(int *address);

static char *self;
static volatile int is_released, stuck_count;
static pthread_t stuck[2];
static int *guarded;

static inline __attribute__((always_inline)) long square(long value)
{
    return value * value;
}

KEPT long leaf(long value)
{
    return square(value) ^ square(value + 1);
}

KEPT long branch(long value)
{
    return leaf(value) + leaf(value + 1) + 1;
}

KEPT long frame(long milliseconds)
{
    usleep(milliseconds * 1000);
    return branch(milliseconds) + 1;
}

KEPT void *find_caller(void)
{
    return __builtin_return_address(0);
}

static long work(const char *count)
{
    long total = 0;
    for (long i = 0; i < atol(count); i++)
        total += branch(i);
    return total;
}

static long capture_work(const char *count)
{
#ifdef USE_PIX
    if (PIXBeginCapture(PIX_CAPTURE_CALLGRAPH, NULL) == S_OK && work(count))
        return PIXEndCapture(FALSE);
#endif
    (void)count;
    return -1;
}

static long draw(const char *milliseconds)
{
    return frame(atol(milliseconds));
}

static long use_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    long (*plugin_work)(long) = dlsym(plugin, "plugin_work");
    long total = plugin_work(1) + plugin_work(2) + plugin_work(3);
    return total + dlclose(plugin);
}

static long work_in_fork(const char *plugin_path)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit((work("1000") + use_plugin(plugin_path)) % 100);
    waitpid(child, &status, 0);
    return status;
}

static long replace(const char *commands)
{
    execl("/no/such/program", "none", NULL);
    return execl(self, self, commands, NULL);
}

static void *replace_here(void *commands)
{
    return (void *)replace(commands);
}

static long replace_from_thread(const char *commands)
{
    pthread_t thread;
    pthread_create(&thread, NULL, replace_here, (void *)commands);
    return pthread_join(thread, NULL);
}

static long replace_without_libc(const char *commands)
{
    return syscall(SYS_execve, self, (const char *[]){self, commands, NULL}, environ);
}

static long rename_self(const char *name)
{
    return prctl(PR_SET_NAME, name);
}

static long show_variable(const char *name)
{
    printf("%s ", getenv(name) ? getenv(name) : "unset");
    return 0;
}

static void on_fault(int number)
{
    __sync_fetch_and_add(&stuck_count, number == SIGSEGV);
    while (!is_released)
        usleep(1000);
    mprotect(guarded, sizeof *guarded, PROT_READ);
}

static void *stand_in_prologue(void *faults)
{
    static char other_stack[65536];
    if (!faults) {
        __sync_fetch_and_add(&stuck_count, 1);
        return (void *)(long)spin_until(&is_released);
    }
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    return (void *)(long)read_late(guarded);
}

static long get_stuck(const char *unused)
{
    (void)unused;
    guarded = mmap(NULL, sizeof *guarded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
    for (long i = 0; i < 2; i++)
        pthread_create(&stuck[i], NULL, stand_in_prologue, (void *)i);
    while (stuck_count < 2)
        usleep(1000);
    return 0;
}

static long release(const char *unused)
{
    (void)unused;
    void *results[2];
    is_released = 2;
    for (long i = 0; i < 2; i++)
        pthread_join(stuck[i], &results[i]);
    return (long)results[0] + (long)results[1] + spin_until(&is_released) + read_late(guarded);
}

static long discard_captures(const char *count)
{
#ifdef USE_PIX
    for (long i = 0; i < atol(count); i++) {
        PIXBeginCapture(PIX_CAPTURE_CALLGRAPH, NULL);
        frame(20);
        PIXEndCapture(TRUE);
    }
#endif
    return atol(count);
}

static long run_command(const char *command)
{
    return system(command); // NOLINT(cert-env33-c): the test's own
}

/* With "kill", memfd_create is fatal. */
static long enter_sandbox(const char *kind)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, strcmp(kind, "kill") ? SYS_reboot : SYS_memfd_create, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
}

/* Fails to load that library; given none, shows the error. */
static long fail_to_load(const char *path)
{
    return path ? dlopen(path, RTLD_NOW) != NULL : printf("%s ", dlerror()) < 0;
}

/* Answers, and stays in this call until it has read a line. */
KEPT long dwell(const char *unused)
{
    (void)unused;
    char line[64];
    puts("0");
    fflush(stdout);
    return fgets(line, sizeof line, stdin) != NULL;
}

static long leave(const char *status)
{
    exit(atoi(status));
}

static const struct {
    const char *name;
    long (*obey)(const char *argument);
} commands[] = {{"work", work},
                {"frame", draw},
                {"capture", capture_work},
                {"plugin", use_plugin},
                {"fork", work_in_fork},
                {"exec", replace},
                {"thread-exec", replace_from_thread},
                {"raw-exec", replace_without_libc},
                {"name", rename_self},
                {"variable", show_variable},
                {"stick", get_stuck},
                {"release", release},
                {"discard", discard_captures},
                {"run", run_command},
                {"sandbox", enter_sandbox},
                {"fail", fail_to_load},
                {"dwell", dwell},
                {"exit", leave}};

static void obey(char *line)
{
    const char *name = strsep(&line, " ");
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(name, commands[i].name) == 0)
            printf("%ld\n", commands[i].obey(line));
    }
    fflush(stdout);
}

int main(int count, char **arguments)
{
    self = arguments[0];
    for (int i = 1; i < count; i++)
        obey(arguments[i]);
    for (char line[4096]; fgets(line, sizeof line, stdin);)
        obey(strtok(line, "\n"));
}
