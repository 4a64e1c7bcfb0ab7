/* Spends its first half in a line of its own, and its second in an inlined call and a real call.
 * The tests find the lines by their comments. */
#include <stdint.h>
#include <time.h>

static volatile uint64_t sink;

static inline __attribute__((always_inline)) uint64_t mix(uint64_t value)
{
    for (int i = 0; i < 20000; i++)
        value = value * value / (value % 13 + 3) + i; /* in mix */
    return value;
}

__attribute__((noinline)) static void callee(void)
{
    for (int i = 0; i < 100000; i++)
        sink += i;
}

__attribute__((noinline, noclone)) static void work(int half)
{
    uint64_t value = sink;
    for (int i = 0; half == 0 && i < 50000; i++)
        value = value * value / (value % 7 + 5) + i; /* own line */
    sink = value;
    if (half == 0)
        return;
    sink = mix(value); /* inlined call */
    callee();          /* real call */
    sink++;
}

int main(void)
{
    for (int half = 0; half < 2; half++) {
        while (clock() < (half + 1) * CLOCKS_PER_SEC / 5)
            work(half);
    }
    return 0;
}
