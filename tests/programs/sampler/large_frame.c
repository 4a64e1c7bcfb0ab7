/* Works for a tenth of a second below a frame of 48 KB. */
#include <time.h>

__attribute__((noinline, noclone)) static void fill(volatile char *bytes, int count)
{
    for (int i = 0; i < count; i++)
        bytes[i] = (char)i;
}

int main(void)
{
    /* The kernel's copy of a stack ends at a page that has never been touched. */
    char bytes[48000] = {0};
    while (clock() < CLOCKS_PER_SEC / 10)
        fill(bytes, sizeof bytes);
}
