/* Takes three seconds to load, as a title on a slow disk does. Hooks go in after that. */
#include <time.h>

static int succeed(void)
{
    return 0;
}

static int (*choose_slowly(void))(void)
{
    nanosleep(&(struct timespec){3, 0}, NULL);
    return succeed;
}

int chosen(void) __attribute__((ifunc("choose_slowly")));

int main(void)
{
    return chosen();
}
