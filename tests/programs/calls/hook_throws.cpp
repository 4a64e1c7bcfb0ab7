// Exceptions and cancellation through hooked calls. It needs no C++ header, so that it links with
// any runtime. With an argument it also cancels a thread, which needs libgcc's unwinder.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

// Weak, so that no compiler inlines, clones or drops a call.
#define FUNCTION __attribute__((weak, noinline))
#define NO_TAIL_CALL __asm__ volatile("nopl 0x100(%rax)")

static int cleanup_count;

FUNCTION void cleanup()
{
    cleanup_count++;
    NO_TAIL_CALL;
}

FUNCTION void after()
{
    NO_TAIL_CALL;
}

struct Guard {
    __attribute__((always_inline)) ~Guard()
    {
        cleanup();
    }
};

FUNCTION void thrower(int value)
{
    if (value >= 0)
        throw int(value);
}

// Optimised, its cleanup lies in a cold part.
FUNCTION void guarded(int value)
{
    Guard guard;
    thrower(value);
}

// Optimised, this is a tail call.
FUNCTION void passes_on(int value)
{
    guarded(value * 3 + 1000);
}

FUNCTION void rethrower(int value)
{
    try {
        passes_on(value);
    } catch (int) {
        after();
        throw;
    }
}

// The sums live in the registers that the unwinder must restore.
FUNCTION long catcher(int count)
{
    long sums[] = {0, 0};
    for (int round = 0; round < count; round++) {
        try {
            thrower(round);
        } catch (int value) {
            sums[0] += value;
        }
        try {
            rethrower(round);
        } catch (int value) {
            sums[1] += value;
        }
        after();
    }
    return sums[0] * 1000000 + sums[1];
}

FUNCTION void blocked()
{
    Guard guard;
    for (;;)
        pause();
}

FUNCTION void *cancelled(void *unused)
{
    Guard guard;
    blocked();
    return unused;
}

int main(int argc, char **)
{
    long sum = catcher(100);
    void *result = nullptr;
    if (argc > 1) {
        pthread_t thread;
        pthread_create(&thread, nullptr, cancelled, nullptr);
        pthread_cancel(thread);
        pthread_join(thread, &result);
    }
    printf("%ld %d %d\n", sum, cleanup_count, result == PTHREAD_CANCELED);
    return 0;
}
