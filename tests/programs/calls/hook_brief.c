/* Makes very short calls, under a timer's signals and with jumps out of them. For each line of
 * stdin, "ROUNDS SLEEP_MS", it runs that many rounds, of which the last sleeps inside `leaf`. It
 * answers with how often it has run a round, jumped, and handled a signal. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

#define FUNCTION __attribute__((noipa)) static void
#define NO_TAIL_CALL() __asm__ volatile("nopl 0x100(%rax)")
#define ROUNDS_PER_JUMP 1000

static jmp_buf landing_place;
static volatile long round_count, jump_count, signal_count;

FUNCTION leaf(long sleep_ms)
{
    if (sleep_ms) {
        struct timespec left = {sleep_ms / 1000, sleep_ms % 1000 * 1000000};
        while (nanosleep(&left, &left))
            continue;
    }
    NO_TAIL_CALL();
}

FUNCTION once(long sleep_ms)
{
    leaf(sleep_ms);
    NO_TAIL_CALL();
}

FUNCTION twice(void)
{
    leaf(0);
    if (round_count % ROUNDS_PER_JUMP == 0)
        longjmp(landing_place, 1);
    leaf(0);
    NO_TAIL_CALL();
}

FUNCTION handle(int number)
{
    (void)number;
    signal_count++;
}

FUNCTION run_rounds(long count, long sleep_ms)
{
    volatile long last = round_count + count;
    if (setjmp(landing_place))
        jump_count++;
    while (round_count < last) {
        once(++round_count == last ? sleep_ms : 0);
        twice();
    }
}

int main(void)
{
    signal(SIGPROF, handle);
    for (long count, sleep_ms; scanf("%ld %ld", &count, &sleep_ms) == 2;) {
        setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
        run_rounds(count, sleep_ms);
        setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
        printf("%ld %ld %ld\n", round_count, jump_count, signal_count);
        fflush(stdout);
    }
}
