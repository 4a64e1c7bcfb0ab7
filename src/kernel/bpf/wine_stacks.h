/* Finds the two stacks of a thread of Wine. */
#pragma once

#include "arch/wine.h"

/* How far below the syscall frame Wine's Linux code can be. */
#define UNIX_STACK_LIMIT_BYTES (1 << 20)

struct WineStacks {
    __u64 top; /* of the stack that the thread is on */
    __u64 other_pointer;
    __u64 other_top; /* 0 if it is not known */
};

static __always_inline __u64 user_word(__u64 address)
{
    __u64 word = 0;
    bpf_probe_read_user(&word, sizeof word, (void *)address);
    return word;
}

static __always_inline __u64 syscall_frame_at(__u64 address)
{
    __u64 frame = user_word(address);
    return frame && (__u16)user_word(frame + SYSCALL_FRAME_SEGMENT_OFFSET) == SYSCALL_FRAME_SEGMENT
               ? frame
               : 0;
}

/* Returns false for a thread that is not Wine's, or that is on neither stack. On the Windows stack
 * only the syscall frame is needed of the other, for a sample in the dispatcher itself. */
static __always_inline bool find_wine_stacks(struct task_struct *task, __u64 pointer,
                                             struct WineStacks *stacks)
{
    __u64 address = task->thread.TEB_POINTER_FIELD;
    __u64 teb[TEB_SELF_WORD + 1];
    if (!address || bpf_probe_read_user(teb, sizeof teb, (void *)address) != 0 ||
        teb[TEB_SELF_WORD] != address)
        return false;
    __u64 frame = syscall_frame_at(address + TEB_FRAME_OFFSET_IN_WINE_8);
    if (!frame)
        frame = syscall_frame_at(address + TEB_FRAME_OFFSET);
    __u64 top = teb[TEB_STACK_TOP_WORD];
    __u64 size_bytes = top - teb[TEB_STACK_BOTTOM_WORD];
    __u64 frame_end = frame + SYSCALL_FRAME_BYTES;
    if (top - pointer <= size_bytes) {
        *stacks = (struct WineStacks){top, frame ? frame + RED_ZONE_BYTES : 0, frame_end};
        return true;
    }
    if (!frame || frame_end - pointer > UNIX_STACK_LIMIT_BYTES)
        return false;
    __u64 other = user_word(frame + SYSCALL_FRAME_STACK_OFFSET);
    *stacks = (struct WineStacks){frame_end, other, top - other <= size_bytes ? top : 0};
    return true;
}
