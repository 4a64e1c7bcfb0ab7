/* Spends a third of its time in four functions that call each other at random, by millions of
 * paths, and the rest in one loop. */
#include <stdint.h>

#define FUNCTION __attribute__((noipa)) static void
#define DEPTH 24

typedef void Rule(int depth);
static Rule sum, product, term, call;
static uint64_t state = 1;

static inline void shuffle(long count)
{
    for (; count > 0; count--) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
}

static inline void descend(int depth)
{
    static Rule *const rules[] = {sum, product, term, call};
    shuffle(50);
    if (depth > 0)
        rules[state % 4](depth - 1);
    __asm__ volatile(""); /* so that the call is no tail call */
}

#define RULE(name)                                                                                 \
    FUNCTION name(int depth)                                                                       \
    {                                                                                              \
        descend(depth);                                                                            \
    }
RULE(sum)
RULE(product)
RULE(term)
RULE(call)

FUNCTION parse(void)
{
    for (int count = 0; count < 150000; count++)
        sum(DEPTH);
}

FUNCTION compute(void)
{
    shuffle(400000000);
}

int main(void)
{
    parse();
    compute();
    return state == 0;
}
