/* For each line "work N", N times calls down every ordering of nine functions. No function
 * recurses, so each of the 986,409 calls has a path of its own. It answers with the number of
 * calls. */
#include <stdio.h>
#include <stdlib.h>

#define FUNCTIONS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8)

static long (*volatile functions[9])(int);

static inline __attribute__((always_inline)) long call_unused(int used)
{
    long count = 0;
    for (int index = 0; index < 9; index++)
        count += used >> index & 1 ? 0 : functions[index](used);
    return count;
}

#define DEFINE(n)                                                                                  \
    static long step##n(int used)                                                                  \
    {                                                                                              \
        return 1 + call_unused(used | 1 << (n));                                                   \
    }
FUNCTIONS(DEFINE)

int main(void)
{
#define LIST(n) functions[n] = step##n;
    FUNCTIONS(LIST)
    setlinebuf(stdout);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        long count = 0;
        for (long left = strtol(line + sizeof "work", NULL, 10); left > 0; left--)
            count += call_unused(0);
        printf("%ld\n", count);
    }
}
