/* Prints the nanoseconds of the two clock readings that pix3.h makes for a begin and an end, and of
 * the whole pair as that header writes it. Each is the best of several rounds. */
#include <stdint.h>

#define PAIRS 2000
#define ROUNDS 200

typedef struct {
    void *block;
    uint64_t *limit, *destination;
} ThreadInfo;

__declspec(dllimport) ThreadInfo *PIXGetThreadInfo(void);
__declspec(dllimport) int QueryPerformanceCounter(uint64_t *ticks);
int printf(const char *format, ...);

static uint64_t ticks(void)
{
    uint64_t now;
    QueryPerformanceCounter(&now);
    return now;
}

static void report(int is_begin)
{
    ThreadInfo *info = PIXGetThreadInfo();
    uint64_t *word = info->destination;
    word[0] = ticks() << 20 | (is_begin ? 0x2082 : 1);
    word[1] = 'J' | 'o' << 8 | 'b' << 16;
    word[1 + is_begin] = 0xfff80;
    info->destination = word + 1 + is_begin;
}

int main(void)
{
    for (int reports = 0; reports < 2; reports++) {
        uint64_t best = UINT64_MAX;
        for (int round = 0; round < ROUNDS; round++) {
            uint64_t start = ticks();
            for (int i = 0; i < 2 * PAIRS; i++)
                reports ? report(i % 2 == 0) : (void)ticks();
            uint64_t took = ticks() - start;
            best = took < best ? took : best;
        }
        printf("%f\n", (double)best * 100 / PAIRS); /* Wine's counter runs at 10 MHz */
    }
    return 0;
}
