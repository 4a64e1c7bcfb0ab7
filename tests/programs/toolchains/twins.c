/* Two functions with the same code, of which only `runs` is called. */
static volatile unsigned long sink;

static inline void count_for_idle(long count)
{
    while (count--)
        sink++;
}

static inline void count_for_runs(long count)
{
    while (count--)
        sink++;
}

__attribute__((noinline)) void idle(long count)
{
    count_for_idle(count);
}

__attribute__((noinline)) void runs(long count)
{
    count_for_runs(count);
}

int main(int count, char **arguments)
{
    if (count > 1)
        idle(*arguments[1]);
    runs(count * 20000000L);
    return 0;
}
