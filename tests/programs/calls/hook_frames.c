/* A title with frames, a worker and events of its own, for the kinds of hooked capture.
 * Usage: hook_frames MODE. It prints what it measured itself, as JSON. */
#include <pix3.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "protocol/probe_memory.h"

/* Weak, so that no compiler inlines, clones or drops a call. */
#define FUNCTION __attribute__((weak, noinline))
#define NO_TAIL_CALL __asm__ volatile("nopl 0x100(%rax)")
#define PAGE_BYTES 4096

static sem_t job_wanted, job_done;

static inline long read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

FUNCTION void leaf(void)
{
    NO_TAIL_CALL;
}

FUNCTION void leaves(long count)
{
    NO_TAIL_CALL;
    while (count-- > 0)
        leaf();
}

FUNCTION void job(void)
{
    leaves(3);
    NO_TAIL_CALL;
}

FUNCTION void *worker(void *unused)
{
    NO_TAIL_CALL;
    while (sem_wait(&job_wanted) == 0) {
        job();
        sem_post(&job_done);
    }
    return unused;
}

FUNCTION void nap(int microseconds)
{
    usleep(microseconds);
    NO_TAIL_CALL;
}

/* A frame is known by how many leaves it has. */
FUNCTION void frame(int number, int nap_us)
{
    leaves(number);
    sem_post(&job_wanted);
    sem_wait(&job_done);
    if (nap_us)
        nap(nap_us);
    NO_TAIL_CALL;
}

/* Prints when each began and ended. The 15th is slow. */
static void run_frames(void)
{
    printf("[");
    for (int number = 1; number <= 20; number++) {
        long start_ns = read_ns(CLOCK_MONOTONIC);
        frame(number, number == 15 ? 300000 : 0);
        printf("%s[%ld, %ld]", number > 1 ? ", " : "", start_ns, read_ns(CLOCK_MONOTONIC));
    }
    printf("]\n");
}

__attribute__((always_inline)) static inline void capture_frames(unsigned kind, unsigned other_kind)
{
    int wrong_count = SUCCEEDED(PIXBeginCapture(other_kind, NULL));
    for (int number = 1; number <= 60; number++) {
        wrong_count += PIXGetCaptureState() != 0 && number <= 50;
        wrong_count += (PIXBeginCapture(kind, NULL) == S_OK) != (number <= 50);
        if (number <= 50)
            wrong_count += PIXGetCaptureState() != kind || PIXBeginCapture(kind, NULL) != E_PENDING;
        frame(number, 0);
        /* One that is discarded is too long to be held back. */
        if (number == 10 && getenv("LONG_FRAME"))
            nap(2200000);
        PIXEndCapture(number != 50);
        leaf();
    }
    printf("%d\n", wrong_count);
}

FUNCTION void bracketed(void)
{
    PIXBeginEvent(0, "inner");
    leaf();
    PIXEndEvent();
    NO_TAIL_CALL;
}

FUNCTION void opens_event(void)
{
    PIXBeginEvent(0, "crossing %d", 7);
    NO_TAIL_CALL;
}

FUNCTION void closes_event(void)
{
    PIXEndEvent();
    NO_TAIL_CALL;
}

static void mix_events(void)
{
    for (int round = 0; round < 2000; round++) {
        PIXBeginEvent(0, "outer");
        bracketed();
        PIXEndEvent();
    }
    opens_event();
    closes_event();
}

FUNCTION void touch_pages(char *pages, int count)
{
    for (int page = 0; page < count; page++)
        pages[page * PAGE_BYTES] = 1;
}

FUNCTION void *fault(void *unused)
{
    char *pages = mmap(NULL, 300 * PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, 300 * PAGE_BYTES, MADV_NOHUGEPAGE);
    touch_pages(pages, 100);
    leaves(5000);
    touch_pages(pages + 100 * PAGE_BYTES, 200);
    return unused;
}

static void fault_on_two_threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, fault, NULL);
    pthread_join(thread, NULL);
    fault(NULL);
}

/* Then reads what a counter's descriptor would have eaten. */
static void reuse_descriptors(void)
{
    int ends[2];
    if (pipe(ends) != 0 || write(ends[1], "\"whole\"\n", 8) != 8)
        return;
    for (int fd = ends[1] + 1; fd < 300; fd++)
        dup2(ends[0], fd);
    leaves(10);
    char text[9] = "";
    close(ends[1]);
    if (read(ends[0], text, 8) >= 0)
        fputs(text, stdout);
}

FUNCTION void churn(void)
{
    long until_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) + 150000000;
    while (read_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns) {
        leaves(20000);
        nap(1);
    }
}

/* Makes a million calls for each line of input. */
static void flood_on_request(void)
{
    for (char line[8]; puts("ready") && !fflush(stdout) && fgets(line, sizeof line, stdin);)
        leaves(1000000);
}

FUNCTION void wait_for_line(void)
{
    char line[8];
    if (!puts("ready") || fflush(stdout) || !fgets(line, sizeof line, stdin))
        _exit(0);
    NO_TAIL_CALL;
}

/* Between its own lines of input it is in no function of its own. */
FUNCTION void serve(void)
{
    wait_for_line();
    for (char line[8]; puts("idle") && !fflush(stdout) && fgets(line, sizeof line, stdin);)
        frame(2, 0);
}

static void scribble(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long start = 0;
    for (char line[512]; fgets(line, sizeof line, maps);) {
        if (!start && strstr(line, "memfd:tickscope-probe"))
            start = strtoul(line, NULL, 16);
    }
    leaves(100);
    /* Until the recorder has read the call of main, there would be no capture to spoil. */
    const volatile ProbeMemory *memory = (void *)start;
    while (memory && memory->form == PROBE_STREAMS &&
           !memory->thread_slots[PROBE_FIRST_THREAD_SLOT].tail)
        usleep(1000);
    for (size_t word = 0; start && word < (12 << 20) / sizeof(long); word++)
        ((unsigned long *)start)[word] = word * 0x9e3779b97f4a7c15 >> word % 61;
    _exit(0);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    frame(0, 0);
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "frames") == 0)
        run_frames();
    else if (strcmp(mode, "callgraph") == 0)
        capture_frames(PIX_CAPTURE_CALLGRAPH, PIX_CAPTURE_FUNCTION_SUMMARY);
    else if (strcmp(mode, "summary") == 0)
        capture_frames(PIX_CAPTURE_FUNCTION_SUMMARY, PIX_CAPTURE_CALLGRAPH);
    else if (strcmp(mode, "events") == 0)
        mix_events();
    else if (strcmp(mode, "faults") == 0)
        fault_on_two_threads();
    else if (strcmp(mode, "descriptors") == 0)
        reuse_descriptors();
    else if (strcmp(mode, "churn") == 0)
        churn();
    else if (strcmp(mode, "flood") == 0)
        flood_on_request();
    else if (strcmp(mode, "serve") == 0)
        serve();
    else if (strcmp(mode, "scribble") == 0)
        scribble();
    return 0;
}
