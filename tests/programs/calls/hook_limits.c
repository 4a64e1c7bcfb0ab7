/* Lives under limits of its own: of address space, of locked memory, of system calls. It obeys each
 * argument and then each line of input, such as "work 5", and answers with a number. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Weak, so that no compiler inlines, clones or drops a call. */
#define FUNCTION __attribute__((weak, noinline))
#define NO_TAIL_CALL __asm__ volatile("nopl 0x100(%rax)")
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PAGE_BYTES 4096

static pthread_barrier_t all_alive;
static jmp_buf way_out;

FUNCTION void leaf(void)
{
    NO_TAIL_CALL;
}

FUNCTION long work(long count)
{
    for (long left = count; left > 0; left--)
        leaf();
    return count;
}

/* Returns how many milliseconds the calls took. */
FUNCTION long timed(long count)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    work(count);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (end.tv_sec - start.tv_sec) * 1000 + (end.tv_nsec - start.tv_nsec) / 1000000;
}

long right(long depth);

/* Each of the 2^(depth + 1) - 1 calls has a path of its own. */
FUNCTION long left(long depth)
{
    long count = depth ? 1 + left(depth - 1) + right(depth - 1) : 1;
    NO_TAIL_CALL;
    return count;
}

FUNCTION long right(long depth)
{
    long count = depth ? 1 + right(depth - 1) + left(depth - 1) : 1;
    NO_TAIL_CALL;
    return count;
}

FUNCTION void dive(long depth)
{
    volatile char frame[depth % 100 ? 1 : 100000];
    frame[0] = 0;
    if (depth <= 1)
        _longjmp(way_out, 1);
    dive(depth - 1 + frame[0]);
    NO_TAIL_CALL;
}

static long jump(long depth)
{
    if (!_setjmp(way_out))
        dive(depth);
    return depth;
}

FUNCTION void *visit(void *unused)
{
    leaf();
    pthread_barrier_wait(&all_alive);
    return unused;
}

static long threads(long count)
{
    static pthread_t ids[10000];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 16);
    pthread_barrier_init(&all_alive, NULL, count);
    for (long index = 0; index < count; index++) {
        if (pthread_create(&ids[index], &attributes, visit, NULL))
            _exit(1);
    }
    for (long index = 0; index < count; index++)
        pthread_join(ids[index], NULL);
    return count;
}

/* Leaves itself that many megabytes more than it has mapped. */
static long limit(long spare_mb)
{
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(text, sizeof text, file) || fclose(file))
        return -1;
    rlim_t size_bytes = strtol(text, NULL, 10) * PAGE_BYTES + (spare_mb << 20);
    return setrlimit(RLIMIT_AS, &(struct rlimit){size_bytes, size_bytes});
}

static void *map(long size_mb)
{
    return mmap(NULL, size_mb << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static long allocate(long size_mb)
{
    return map(size_mb) == MAP_FAILED ? -1 : size_mb;
}

/* Returns 1 if a page that was never touched is resident afterwards. */
static long lock(long unused)
{
    (void)unused;
    unsigned char is_resident = 0;
    void *untouched = map(1);
    if (mlockall(MCL_CURRENT) || mincore(untouched, 1, &is_resident))
        return -1;
    return is_resident & 1;
}

/* Kills for all but input, output and exit; and if asked, for what starting a thread takes. */
static struct sock_fprog *filter(long allows_threads)
{
    static const int basic[] = {SYS_read, SYS_write, SYS_exit};
    static const int more[] = {
        SYS_brk,          SYS_mmap,      SYS_munmap,         SYS_mprotect, SYS_clone,
        SYS_clone3,       SYS_futex,     SYS_madvise,        SYS_rseq,     SYS_rt_sigprocmask,
        SYS_rt_sigaction, SYS_getrandom, SYS_set_robust_list};
    static struct sock_filter rules[64];
    static struct sock_fprog program = {.filter = rules};
    rules[program.len++] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (size_t index = 0; index < COUNT(basic) + (allows_threads ? COUNT(more) : 0); index++) {
        int number = index < COUNT(basic) ? basic[index] : more[index - COUNT(basic)];
        rules[program.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1);
        rules[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    }
    rules[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return &program;
}

static long by_prctl(long allows_threads)
{
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter(allows_threads));
}

static long by_syscall(long allows_threads)
{
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                   filter(allows_threads));
}

static long by_instruction(long allows_threads)
{
    struct sock_fprog *program = filter(allows_threads);
    long result = SYS_seccomp;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)SECCOMP_SET_MODE_FILTER), "S"(0L), "d"(program)
                     : "rcx", "r11", "memory");
    return result;
}

/* With 1 it only asks as libseccomp does, which fails. */
static long strict(long flags)
{
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, flags, NULL);
}

static long churn(long count)
{
    for (long round = 0; round < count; round++) {
        void *volatile block = malloc(16);
        free(block);
    }
    return count;
}

FUNCTION void obey(const char *line)
{
    static const struct {
        const char *name;
        long (*run)(long);
    } commands[] = {{"work", work},          {"timed", timed},     {"paths", left},
                    {"jump", jump},          {"threads", threads}, {"limit", limit},
                    {"allocate", allocate},  {"lock", lock},       {"prctl", by_prctl},
                    {"syscall", by_syscall}, {"strict", strict},   {"instruction", by_instruction},
                    {"churn", churn}};
    for (size_t index = 0; index < COUNT(commands); index++) {
        size_t length = strlen(commands[index].name);
        if (strncmp(line, commands[index].name, length) != 0)
            continue;
        char answer[32];
        long result = commands[index].run(strtol(line + length, NULL, 10));
        if (write(STDOUT_FILENO, answer, snprintf(answer, sizeof answer, "%ld\n", result)) < 0)
            _exit(1);
    }
}

int main(int argc, char **argv)
{
    for (int word = 1; word < argc; word++)
        obey(argv[word]);
    for (char line[64] = ""; read(STDIN_FILENO, line, sizeof line - 1) > 0;)
        obey(line);
    syscall(SYS_exit, 0); /* strict mode forbids exit_group */
}
