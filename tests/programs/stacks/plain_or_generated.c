/* Allocates in a loop: for a moment; or, after a line on stdout, until it is killed ("stay").
 * With "generated", it runs code that it has made itself instead. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../spin.h"

void *volatile block;

OUT_OF_LINE void churn(void)
{
    block = malloc(100);
    free(block);
}

static int run_generated_code(void)
{
    /* mov $100000000, %ecx; 1: dec %ecx; jnz 1b; ret */
    static const unsigned char code[] = {0xb9, 0x00, 0xe1, 0xf5, 0x05,
                                         0xff, 0xc9, 0x75, 0xfc, 0xc3};
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 1;
    ((void (*)(void))memcpy(page, code, sizeof code))();
    return 0;
}

int main(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "generated") == 0)
        return run_generated_code();
    puts("running");
    fflush(stdout);
    for (int round = 0; count > 1 || round < 20; round++) {
        for (int i = 0; i < 2000; i++)
            churn();
        usleep(1000);
    }
    return 0;
}
