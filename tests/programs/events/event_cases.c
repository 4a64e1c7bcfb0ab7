/* Reports events in awkward circumstances: event_cases CASE [ARGUMENT...]. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pix3.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char **arguments;

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void emit(const char *name, long count)
{
    for (long index = 0; index < count; index++) {
        PIXScopedEvent(0, name);
    }
}

static void run_thread(void *(*function)(void *), const void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, (void *)argument) != 0)
        abort();
    pthread_join(thread, NULL);
}

static void end_abruptly(void)
{
    PIXBeginEvent(0, "open");
    emit("closed", 5000);
    if (strcmp(arguments[0], "kill") == 0)
        raise(SIGKILL);
    if (strcmp(arguments[0], "_exit") == 0)
        _exit(0);
    puts("blocked");
    for (;;)
        pause();
}

/* For each number on stdin, that many events; then a reply. "end" is an end alone. */
static void obey(void)
{
    puts("ready");
    for (char line[32]; fgets(line, sizeof line, stdin); printf("%u\n", PIXGetCaptureState())) {
        if (strcmp(line, "begin\n") == 0)
            PIXBeginEvent(0, "asked for");
        else if (strcmp(line, "end\n") == 0)
            PIXEndEvent();
        errno = EDOM;
        for (long left = atol(line); left > 0; left--) {
            PIXScopedEvent(0, "outer");
            PIXScopedEvent(0, "inner %ld", left);
        }
        if (errno != EDOM)
            abort();
    }
}

static void reuse_text(void)
{
    static char lasting[16];
    for (int round = 0; round < 2; round++) {
        char name[16];
        snprintf(name, sizeof name, "stack %d", round);
        snprintf(lasting, sizeof lasting, "static %d", round);
        PIXSetMarker(0, name);
        PIXSetMarker(0, lasting);
        PIXSetMarker(0, "copy of %s", name);
        memset(name, 0, sizeof name);

        void *library = dlopen(arguments[round], RTLD_NOW);
        void (*report)(void) = (void (*)(void))dlsym(library, "report");
        report();
        printf("%p\n", (void *)report);
        dlclose(library);
    }
}

/* Each string ends where readable memory does. */
static void read_no_further(void)
{
    char *end =
        (char *)mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    end += 4096;
    mprotect(end, 4096, PROT_NONE);
    for (int round = 0; round < 2; round++) {
        memset(end - 4096, 'x', 4096);
        PIXSetMarker(0, "%.*s %.2s %.0s|", 3 + round, end - 3 - round, end - 2, end);
        PIXSetMarker(0, "%p", end);
        PIXSetMarker(0, "unused", end);
        wchar_t *wide = (wchar_t *)end - 2;
        wide[0] = wide[1] = L'w';
        PIXSetMarker(0, "%.2ls", wide);
    }
    printf("%016lX\n", (unsigned long)end);
    char long_text[2001] = "";
    memset(long_text, 'y', 2000);
    PIXSetMarker(0, "%s", long_text);
}

static volatile int signal_count;
static sigjmp_buf escape;

static void report_from_handler(int number)
{
    (void)number;
    PIXScopedEvent(0, "signal %d %d", signal_count, -signal_count);
    signal_count++;
}

static void jump_from_handler(int number)
{
    (void)number;
    signal_count++;
    siglongjmp(escape, 1);
}

static void start_timer(void (*handler)(int))
{
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
}

static void interrupt_events(void)
{
    int count = 0;
    start_timer(report_from_handler);
    for (; count < 100000 || (signal_count < 200 && count < 400000); count++) {
        PIXScopedEvent(0, "main %d %d %s", count, -count, "text");
    }
    signal(SIGALRM, SIG_IGN);
    printf("%d %d\n", count, signal_count);
}

static void jump_out_of_events(void)
{
    static volatile int count;
    if (!sigsetjmp(escape, 1))
        start_timer(jump_from_handler);
    while (signal_count < 100 && count < 300000) {
        int number = count++;
        PIXSetMarker(0, "main %d %d %s", number, -number, "text");
    }
    signal(SIGALRM, SIG_IGN);
    PIXSetMarker(0, "last");
    printf("%d %d\n", count, signal_count);
}

static int forking = 1;
static long worker_count;

static void *work_while_forking(void *unused)
{
    while (__atomic_load_n(&forking, __ATOMIC_RELAXED)) {
        emit("worker", 20);
        __atomic_fetch_add(&worker_count, 20, __ATOMIC_RELAXED);
        usleep(1000);
    }
    return unused;
}

static void fork_often(void)
{
    pthread_t threads[4];
    for (int index = 0; index < 4; index++)
        pthread_create(&threads[index], NULL, work_while_forking, NULL);
    for (int round = 0; round < 500; round++) {
        emit("parent", 1);
        pid_t child = round % 5 ? fork() : _Fork(); /* which runs no fork handlers */
        if (child == 0) {
            emit("child", 1);
            if (round % 2)
                execl("/proc/self/exe", "event_cases", "count", "execed", "1", NULL);
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
    __atomic_store_n(&forking, 0, __ATOMIC_RELAXED);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
    printf("%ld\n", worker_count);
}

static void borrow_by_vfork(void)
{
    for (int round = 0; round < 2; round++) {
        if (vfork() == 0) {      // NOLINT: the very thing under test
            emit("borrowed", 1); // NOLINT
            execl("/proc/self/exe", "event_cases", "count", "execed", "1", NULL);
            _exit(1);
        }
        wait(NULL);
        emit("parent", 1);
    }
}

static void replace_program(void)
{
    PIXBeginEvent(0, "before exec");
    execl("/proc/self/exe", "event_cases", "count", "after exec", "1", NULL);
}

static void daemonize(void)
{
    emit("before", 100);
    close_range(0, ~0U, 0);
    for (int index = 0; index < 16; index++)
        open(arguments[0], O_WRONLY | O_CREAT | O_APPEND, 0600);
    int done[2];
    if (pipe(done) != 0)
        abort();
    emit("closed", 100);
    if (fork() == 0) {
        setsid();
        if (fork() == 0)
            emit("daemon", 100);
        _exit(0);
    }
    close(done[1]);
    exit((int)read(done[0], &(char){0}, 1));
}

static void count(void)
{
    emit(arguments[0], atol(arguments[1]));
}

static void *name_and_report(void *name)
{
    tickscope_name_thread("a first thought");
    tickscope_name_thread(name);
    PIXBeginEvent(0, "%s", (char *)name);
    printf("%d\n", gettid());
    return NULL;
}

/* Needs a PID namespace of its own, whose next pid it sets. */
static void reuse_tid(void)
{
    static const char *const names[] = {"a (long) name, past the kernel's 15 bytes", "second :)"};
    for (int round = 0; round < 2; round++) {
        while (tgkill(getpid(), 5000, 0) == 0)
            sched_yield();
        usleep(20000); /* the number is free a moment after the thread is gone */
        FILE *file = fopen("/proc/sys/kernel/ns_last_pid", "w");
        fputs("4999", file);
        fclose(file);
        run_thread(name_and_report, names[round]);
    }
}

static void name_early(void)
{
    tickscope_name_thread("named while dormant");
    obey();
}

static void use_distinct_names(void)
{
    for (int index = 0; index < 3000000; index++) {
        char name[16];
        snprintf(name, sizeof name, "n%x", index);
        PIXScopedEvent(0, name);
    }
}

/* As an engine does that wraps the API. Ends with that many distinct names. */
static void pass_names_as_strings(void)
{
    char name[32];
    for (int frame = 0; frame < 20; frame++) {
        snprintf(name, sizeof name, "Frame %d", frame);
        PIXScopedEvent(0, "%s", name);
        PIXBeginEvent(0, "%s", "Physics");
        PIXEndEvent();
        PIXBeginEvent(0, L"%ls", L"Physics");
        PIXEndEvent();
        PIXBeginEvent(0, "%.*s", 5, "Audio and more");
        PIXEndEvent();
        PIXBeginEvent(0, "%s", "100%d of 7");
        PIXEndEvent();
        PIXBeginEvent(0, "Load %s", "level");
        PIXEndEvent();
        PIXSetMarker(0, "%s", "Input");
    }
    for (long index = 0; index < strtol(arguments[0], NULL, 10); index++) {
        snprintf(name, sizeof name, "n%ld", index);
        PIXSetMarker(0, "%s", name);
    }
}

static void use_many_colors(void)
{
    for (int round = 0; round < 3; round++) {
        for (int color = 0; color < 5000; color++)
            PIXSetMarker(PIX_COLOR(0, color >> 8, color), "%d", color);
    }
}

static void report_in_destructor(void *unused)
{
    (void)unused;
    emit("destructor", 1);
}

static void *live_briefly(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    emit("brief", 1);
    return NULL;
}

static void start_many_threads(void)
{
    pthread_key_t key;
    pthread_key_create(&key, report_in_destructor);
    for (int index = 0; index < 10000; index++)
        run_thread(live_briefly, &key);
}

/* Prints the times just outside and just inside each event. */
static void sleep_and_hop(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    PIXSetMarker(0, "start");
    for (int round = 0, cpu = 0; round < 50; round++) {
        do
            cpu = (cpu + 1) % CPU_SETSIZE;
        while (!CPU_ISSET(cpu, &allowed));
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        long long times[4] = {now_ns()};
        PIXBeginEvent(0, "sleep");
        times[1] = now_ns();
        sched_setaffinity(0, sizeof one, &one);
        usleep(2000);
        times[2] = now_ns();
        PIXEndEvent();
        times[3] = now_ns();
        static char lines[8192];
        size_t used = strlen(lines);
        snprintf(lines + used, sizeof lines - used, "%lld %lld %lld %lld\n", times[0], times[1],
                 times[2], times[3]);
        if (round == 49)
            fputs(lines, stdout);
    }
    PIXSetMarker(0, "stop");
}

/* Fills the memory that it shares with the recorder with noise. */
static void scribble(void)
{
    emit("before", 1000);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; fgets(line, sizeof line, maps);) {
        if (!strstr(line, "tickscope-events"))
            continue;
        unsigned *start = (unsigned *)strtoul(line, NULL, 16);
        for (int index = 8; index < 100000; index++)
            start[index] = (unsigned)random();
        puts("scribbled");
    }
}

int main(int argc, char **argv)
{
#define CASE(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(end_abruptly),
                 CASE(obey),
                 CASE(reuse_text),
                 CASE(read_no_further),
                 CASE(interrupt_events),
                 CASE(jump_out_of_events),
                 CASE(fork_often),
                 CASE(borrow_by_vfork),
                 CASE(replace_program),
                 CASE(daemonize),
                 CASE(count),
                 CASE(reuse_tid),
                 CASE(name_early),
                 CASE(use_distinct_names),
                 CASE(pass_names_as_strings),
                 CASE(use_many_colors),
                 CASE(start_many_threads),
                 CASE(sleep_and_hop),
                 CASE(scribble)};
    setlinebuf(stdout);
    arguments = argv + 2;
    for (size_t index = 0; argc > 1 && index < sizeof cases / sizeof *cases; index++) {
        if (strcmp(argv[1], cases[index].name) == 0) {
            cases[index].run();
            return 0;
        }
    }
    return 2;
}
