/* A library that spins in a function named by -DWORK, when it is loaded and when it is called. */
#include "../spin.h"

#ifndef WORK
#define WORK work
#endif

void run_plugin(void);

static OUT_OF_LINE void WORK(void)
{
    SPIN_FOR_MS(20);
}

void run_plugin(void)
{
    WORK();
    spin_sink = 0;
}

static __attribute__((constructor)) void construct_plugin(void)
{
    WORK();
    spin_sink = 0;
}
