#include "target/common/readable.h"

#include <errno.h>

/* The kernel places no mapping within twice this of the first thread's stack. */
#define FIRST_STACK_BYTES (64 << 20)

/* The least size of glibc's struct pthread, at the thread pointer; and the most that lies above. */
#define DESCRIPTOR_WORDS (2304 / 8)
#define ABOVE_DESCRIPTOR_BYTES (64 << 10)
#define LEAST_STACK_BYTES (16 << 10)

/* The loader's. Weak, so that nothing is linked against the loader for it. */
extern void *__libc_stack_end __attribute__((weak));

THREAD_LOCAL OwnStack own_stack;
bool tickscope_has_unread_filter;
static bool may_not_ask;

static uint64_t page_of(uint64_t address)
{
    return address - address % PAGE_BYTES;
}

/* The kernel reads the mask before it finds that the request has no meaning. */
static bool page_is_readable(uint64_t page)
{
    return page && !LOAD(may_not_ask) && !LOAD(tickscope_has_unread_filter) &&
           SYSTEM_CALL(rt_sigprocmask, -1, page, 0, sizeof(uint64_t)) == -EINVAL;
}

/* glibc has no call that gives a stack's bounds without a system call, but its descriptor has them
 * as a start and a size. They surround the descriptor; or, for the first thread, are 0 and the
 * stack's end. Returns an empty stack if they are not found. */
static OwnStack find_own_stack(void)
{
    const uint64_t *words = __builtin_thread_pointer();
    uint64_t descriptor = (uintptr_t)words, first_top = (uintptr_t)__libc_stack_end;
    for (int index = DESCRIPTOR_WORDS - 2; index >= 0; index--) {
        uint64_t start = words[index], size_bytes = words[index + 1];
        if (start == 0 && size_bytes == first_top)
            return (OwnStack){first_top, first_top, first_top - FIRST_STACK_BYTES};
        if (start >= PAGE_BYTES && start < descriptor && size_bytes >= LEAST_STACK_BYTES &&
            start + size_bytes - descriptor <= ABOVE_DESCRIPTOR_BYTES)
            return (OwnStack){descriptor, descriptor, start};
    }
    return (OwnStack){descriptor, descriptor, descriptor};
}

uint64_t readable_end_above(uint64_t sp)
{
    if (!own_stack.top) {
        OwnStack found = find_own_stack();
        own_stack.low = found.low;
        own_stack.floor = found.floor;
        in_order();
        own_stack.top = found.top;
    }
    if (sp >= own_stack.floor && sp < own_stack.low)
        own_stack.low = page_of(sp);
    return own_stack_holds(sp) ? own_stack.top : page_of(sp) + PAGE_BYTES;
}

void readable_stop_asking(void)
{
    STORE(may_not_ask, true);
}

bool is_readable(uint64_t address, uint64_t size_bytes)
{
    uint64_t last = address + size_bytes - 1;
    if (own_stack_holds(address) && own_stack_holds(last))
        return true;
    return page_is_readable(page_of(address)) &&
           (page_of(last) == page_of(address) || page_is_readable(page_of(last)));
}
