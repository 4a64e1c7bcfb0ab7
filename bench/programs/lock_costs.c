/* "holds": prints the floor of an event and the cost of an uncontended lock and unlock, in ns.
 * "futex" and "waitv": two threads on one core wake each other; prints the ns of a switch. */
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#define ROUNDS 100
#define HOLDS_IN_A_ROUND 5000
#define SWITCH_ROUNDS 50
#define TURNS_IN_A_ROUND 500

static pthread_mutex_t g_mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int turn;
static int uses_futex;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static void floor_pair(int number)
{
    static volatile uint64_t log[2048];
    log[2 * number & 2047] = __rdtsc();
    log[(2 * number + 1) & 2047] = __rdtsc();
}

static void lock_pair(int number)
{
    (void)number;
    pthread_mutex_lock(&g_mutex);
    pthread_mutex_unlock(&g_mutex);
}

static void take_turn(int side)
{
    struct futex_waitv waiter = {!side, (uintptr_t)&turn, FUTEX_32 | FUTEX_PRIVATE_FLAG, 0};
    while (turn != side) {
        if (uses_futex)
            syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !side, NULL);
        else
            syscall(SYS_futex_waitv, &waiter, 1, 0, NULL, 0);
    }
    turn = !side;
    syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
}

static void first_turn(int number)
{
    (void)number;
    take_turn(0);
}

static void *answer(void *unused)
{
    for (;;)
        take_turn(1);
    return unused;
}

/* The rests let the recorder keep up, so that no round times the dropping of records. */
static inline double least_ns(void (*step)(int), int round_count, int step_count)
{
    double least = 1e18;
    for (int round = 0; round < round_count; round++) {
        double start = now_ns();
        for (int i = 0; i < step_count; i++)
            step(i);
        double each = (now_ns() - start) / step_count;
        least = each < least ? each : least;
        usleep(4000);
    }
    return least;
}

int main(int argument_count, char **arguments)
{
    cpu_set_t one_core = {0};
    CPU_SET(sched_getcpu(), &one_core);
    if (argument_count != 2 || sched_setaffinity(0, sizeof one_core, &one_core))
        return 2;
    uses_futex = strcmp(arguments[1], "futex") == 0;
    /* With a second thread, glibc's mutex uses atomic instructions, as in any real title. */
    pthread_t other;
    pthread_create(&other, NULL, answer, NULL);
    if (strcmp(arguments[1], "holds") == 0)
        printf("%f %f %d\n", least_ns(floor_pair, ROUNDS, HOLDS_IN_A_ROUND),
               least_ns(lock_pair, ROUNDS, HOLDS_IN_A_ROUND), ROUNDS * HOLDS_IN_A_ROUND);
    else
        printf("%f\n", least_ns(first_turn, SWITCH_ROUNDS, TURNS_IN_A_ROUND) / 2);
}
