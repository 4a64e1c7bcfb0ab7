#include "allocations/readable.h"

#include <errno.h>

/* A stack pointer that is farther below the known part is taken for a fiber's, and not tried. */
#define GROWTH_LIMIT_BYTES (1 << 20)

/* The loader's. Weak, so that nothing is linked against the loader for it. */
extern void *__libc_stack_end __attribute__((weak));

THREAD_LOCAL OwnStack own_stack;

static uint64_t page_of(uint64_t address)
{
    return address - address % PAGE_BYTES;
}

/* The kernel reads the mask before it finds that the request has no meaning. */
static bool page_is_readable(uint64_t page)
{
    return page && SYSTEM_CALL(rt_sigprocmask, -1, page, 0, sizeof(uint64_t)) == -EINVAL;
}

/* libc keeps a thread's own data at the top of its stack, except for the first thread's. */
static uint64_t find_top(void)
{
    bool is_first = SYSTEM_CALL(gettid, 0) == SYSTEM_CALL(getpid, 0);
    return (uintptr_t)(is_first ? __libc_stack_end : __builtin_thread_pointer());
}

/* A guard page or a gap divides the own stack from all below it. */
static void extend_own_stack(uint64_t low)
{
    for (uint64_t page = low; page < own_stack.low; page += PAGE_BYTES) {
        if (!page_is_readable(page)) {
            own_stack.floor = page;
            return;
        }
    }
    own_stack.low = low;
}

uint64_t readable_end_above(uint64_t sp)
{
    if (!own_stack.top) {
        own_stack.low = find_top();
        in_order();
        own_stack.top = own_stack.low;
    }
    if (sp > own_stack.floor && own_stack.low - sp <= GROWTH_LIMIT_BYTES)
        extend_own_stack(page_of(sp));
    return own_stack_holds(sp) ? own_stack.top : page_of(sp) + PAGE_BYTES;
}

bool is_readable(uint64_t address, uint64_t size_bytes)
{
    uint64_t last = address + size_bytes - 1;
    if (own_stack_holds(address) && own_stack_holds(last))
        return true;
    return page_is_readable(page_of(address)) &&
           (page_of(last) == page_of(address) || page_is_readable(page_of(last)));
}
