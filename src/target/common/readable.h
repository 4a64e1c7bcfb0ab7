/* Which of its own memory a thread may read while it walks its stack. A function that switches
 * stacks by hand leaves rules that point past the new one's top, where a guard page may be. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "target/common/system.h"

/* As much of the stack that the thread was born with as is known. It stays for the thread's life,
 * which a fiber's does not. */
typedef struct OwnStack {
    uint64_t low;
    uint64_t top;
    uint64_t floor; /* what lies below this is no part of it */
} OwnStack;

extern THREAD_LOCAL OwnStack own_stack;

/* See UNREAD_FILTER_SYMBOL. Each library has its own. */
extern __attribute__((visibility("protected"))) bool tickscope_has_unread_filter;

static inline bool own_stack_holds(uint64_t address)
{
    return address >= own_stack.low && address < own_stack.top;
}

/* Learns the own stack down to `sp`, if that is where it points. Returns how far up from `sp`
 * memory is known to be readable. */
uint64_t readable_end_above(uint64_t sp);

/* Off the own stack, it asks the kernel. For at most a page of bytes. */
bool is_readable(uint64_t address, uint64_t size_bytes);

/* From here on, what only the kernel could confirm counts as unreadable. */
void readable_stop_asking(void);
