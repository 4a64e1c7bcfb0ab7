/* Finds the two stacks of a thread of a Go program: that of its goroutine, and its system stack,
 * to which the runtime switches for its own work, for C code and for the vDSO.
 *
 * Both the BPF programs and the recorder compile this. Before it is included, GO_READ(source,
 * address, into) must be defined to copy `sizeof *into` bytes of the title and to say if it could.
 * The title's memory is not trusted: the result only says what to copy. */
#pragma once

#include "protocol/go_stacks.h"

/* The pointer to the running `g` is one of the last thread-local variables. */
#define GO_TLS_WORD_COUNT 32

/* Where `m.curg` lies from Go 1.25 on. In earlier versions it is the next word. */
#define GO_CURG_OFFSET 184

#define GO_VDSO_FRAME_LIMIT 8
#define GO_CALLBACK_DISTANCE_LIMIT (8 << 20)

/* The start of the runtime's `g`, which is the same in all versions. */
struct GoRoutine {
    __u64 low, high;
    __u64 unused[4];
    __u64 machine;  /* its `m`, which starts with a pointer to the system stack's `g` */
    __u64 saved_sp; /* where it goes on, while the thread is on the other stack */
    __u64 saved_pc;
};

/* Returns the address of the running `g`, or 0. */
static inline __attribute__((always_inline)) __u64 go_find_running(int source, __u64 thread_pointer,
                                                                   struct GoRoutine *system)
{
    for (int slot = 1; slot <= GO_TLS_WORD_COUNT; slot++) {
        __u64 running = 0, system_address = 0;
        if (!GO_READ(source, thread_pointer - slot * sizeof running, &running))
            return 0;
        if (!running || !GO_READ(source, running, system))
            continue;
        __u64 machine = system->machine;
        if (GO_READ(source, machine, &system_address) && GO_READ(source, system_address, system) &&
            system->machine == machine)
            return running;
    }
    return 0;
}

/* Returns the address of the thread's goroutine, or 0 if it has none. */
static inline __attribute__((always_inline)) __u64 go_find_goroutine(int source, __u64 machine,
                                                                     struct GoRoutine *goroutine)
{
    for (int word = 0; word < 2; word++) {
        __u64 address = 0;
        if (GO_READ(source, machine + GO_CURG_OFFSET + word * sizeof address, &address) &&
            address && GO_READ(source, address, goroutine) && goroutine->machine == machine)
            return address;
    }
    return 0;
}

/* Fills a zeroed `stacks`. Returns where the copy of the stack that the thread is not on must
 * start; or 0 if no frame of that stack leads to the thread's. */
static inline __attribute__((always_inline)) __u64
go_stacks_find(int source, __u64 thread_pointer, __u64 sp, __u64 frame, struct GoStacks *stacks)
{
    struct GoRoutine found = {0};
    __u64 running = go_find_running(source, thread_pointer, &found);
    if (!running)
        return 0;
    stacks->system_sp = found.saved_sp;
    stacks->system_high = found.high;
    __u64 goroutine = go_find_goroutine(source, found.machine, &found);
    if (!goroutine)
        return 0;
    stacks->goroutine_sp = found.saved_sp;
    stacks->goroutine_pc = found.saved_pc;
    stacks->goroutine_low = found.low;
    stacks->goroutine_high = found.high;

    /* A call from C back into Go leaves the system stack's earlier position on that stack. */
    __u64 earlier = 0;
    if (go_is_on_goroutine(stacks, sp))
        return GO_READ(source, stacks->system_sp, &earlier) &&
                       earlier - stacks->system_sp < GO_CALLBACK_DISTANCE_LIMIT
                   ? stacks->system_sp
                   : 0;

    /* A call of the vDSO saves nothing in the goroutine, but keeps the chain of frame pointers. */
    for (int count = 0; running == goroutine && count < GO_VDSO_FRAME_LIMIT; count++) {
        if (go_is_on_goroutine(stacks, frame))
            return frame;
        if (!GO_READ(source, frame, &frame))
            break;
    }
    return go_is_on_goroutine(stacks, found.saved_sp) ? found.saved_sp : 0;
}
