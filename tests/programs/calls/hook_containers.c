/* One function that is inlined into two others, which run one after the other. */
#include <unistd.h>

static volatile int total;

static inline __attribute__((always_inline)) void bump(int step)
{
    total = total * 3 + step;
}

__attribute__((noipa)) void outer_container(void)
{
    bump(1);
    usleep(1000);
    bump(2);
}

__attribute__((noipa)) void inner_container(void)
{
    bump(3);
}

int main(void)
{
    outer_container();
    inner_container();
    outer_container();
}
