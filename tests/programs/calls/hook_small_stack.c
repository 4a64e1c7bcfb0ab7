/* Prints the most bytes that calls use of a fiber's stack, from a thread's first call on. The
 * functions that are not to be hooked have names that start with "plain". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define KEPT __attribute__((noipa))
#define PAINT 0xa5
#define STACK_BYTES 65536

static unsigned char stack[STACK_BYTES];
static ucontext_t thread_context, fiber_context;
static void *volatile block;

KEPT int leaf(int value)
{
    return value + 1;
}

KEPT int pauses(int value)
{
    swapcontext(&fiber_context, &thread_context);
    return leaf(value) + 1;
}

static KEPT void plain_fiber(void)
{
    for (int round = 0; round < 20000; round++)
        leaf(round % 1000 ? round : pauses(round));
    block = NULL;
}

static KEPT void *plain_thread(void *unused)
{
    getcontext(&fiber_context);
    fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber_context.uc_link = &thread_context;
    makecontext(&fiber_context, plain_fiber, 0);
    for (block = stack; block;)
        swapcontext(&thread_context, &fiber_context);
    return unused;
}

int main(void)
{
    memset(stack, PAINT, sizeof stack);
    pthread_t thread;
    pthread_create(&thread, NULL, plain_thread, NULL);
    pthread_join(thread, NULL);
    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    printf("%zu\n", sizeof stack - untouched);
}
