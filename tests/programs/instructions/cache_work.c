/* Misses caches in several ways, at addresses that are the same under any tool. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define SIDE 256
#define APART __attribute__((noipa))

static _Alignas(4096) struct {
    float matrix[SIDE][SIDE];
    uint32_t table[1 << 17];
    char bytes[1 << 18];
} data;

APART static float by_columns(void)
{
    float sum = 0;
    for (int column = 0; column < SIDE; column++)
        for (int row = 0; row < SIDE; row++)
            sum += data.matrix[row][column];
    return sum;
}

APART static uint32_t scattered(void)
{
    uint32_t state = 1;
    for (int i = 0; i < 100000; i++) {
        state = state * 1664525 + 1013904223;
        data.table[state >> (i % 2 ? 15 : 19)] += i;
    }
    return state;
}

/* Three in every 32 of these straddle a line. */
APART static uint64_t unaligned(void)
{
    uint64_t sum = 0, word;
    for (int i = 0; i < 16000; i++) {
        memcpy(&word, data.bytes + 14 * i, sizeof word);
        sum ^= word + (sum >> 1);
    }
    return sum;
}

APART static void long_code(void)
{
#pragma GCC unroll 1
    for (int i = 0; i < 50; i++)
        __asm__ volatile(".rept 4000; add $0x12345, %%eax; .endr" : : : "rax");
}

APART static double work(void)
{
    long_code();
    double sum = by_columns();
    sum += scattered();
    return sum + (double)unaligned();
}

int main(void)
{
    return printf("%f\n", work()) < 0;
}
