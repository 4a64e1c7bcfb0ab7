/* A call of futex in which a thread sleeps, as the kernel programs or the recorder read it. */
#pragma once

#include <linux/types.h>

#define FUTEX_WORD_COUNT 6

struct FutexCall {
    __u64 address;
    __u32 operation;
    __u32 value; /* that the futex had */
    /* The memory from the address, rounded down to 8 bytes; zeros if it could not be read. */
    __u32 words[FUTEX_WORD_COUNT];
};
