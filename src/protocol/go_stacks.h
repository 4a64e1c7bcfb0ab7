/* Where the two stacks of a thread of a Go program lie, as protocol/goroutine.h finds them. */
#pragma once

#include <linux/types.h>

/* The runtime gives each of its threads a signal stack of this size. */
#define GO_SIGNAL_STACK_BYTES (32 << 10)

#define GO_THREAD_START_BYTES 512
#define GO_THREAD_START_LIMIT_BYTES (16 << 10)
#define GO_SYSTEM_STACK_LIMIT_BYTES (64 << 20)

/* All zero if nothing is known; the first four also if the thread has no goroutine. */
struct GoStacks {
    __u64 goroutine_low;
    __u64 goroutine_high;
    __u64 goroutine_sp; /* at which the thread left the goroutine's stack */
    __u64 goroutine_pc; /* the same; true only while that stack grows */
    __u64 system_high;
    __u64 system_sp; /* at which the thread enters the system stack */
};

static inline int go_is_on_goroutine(const struct GoStacks *stacks, __u64 address)
{
    return address >= stacks->goroutine_low && address < stacks->goroutine_high;
}

/* Where a copy of the system stack from `sp` should end, given where the thread's own stack seems
 * to; 0 if that is not known. A thread that libc started has frames above those that Go knows of.
 */
static inline __u64 go_system_top(const struct GoStacks *stacks, __u64 sp, __u64 thread_top)
{
    if (thread_top - stacks->system_high < GO_THREAD_START_LIMIT_BYTES)
        return thread_top;
    return stacks->system_high - sp < GO_SYSTEM_STACK_LIMIT_BYTES
               ? stacks->system_high + GO_THREAD_START_BYTES
               : 0;
}
