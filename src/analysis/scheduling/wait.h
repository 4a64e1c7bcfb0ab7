/* Words for why a thread was off its core, and for what brought it back. */
#pragma once

#include "analysis/query/filter.h"

/* The system call that the thread waited in, such as "futex"; NULL if none is known. */
const char *wait_system_call(const Filter *filter, const ThreadStateRow *row);

/* "disk", "lock", "sleep", "poll", "read", "write", "network", "child", "signal", "stopped",
 * "kernel" or "other" for a waiting row, "core" for a ready one, and NULL for a running one. */
const char *wait_reason(const ThreadStateRow *row);

/* The innermost function of a stack that is the program's own: outside the kernel and the C and C++
 * libraries, unless it has no other. `*function_id` is set too. NULL and 0 without a stack. */
const char *wait_function(const Filter *filter, int64_t stack_id, int64_t *function_id);

/* A thread's label, "timer", "interrupt", or NULL if that is unknown. */
const char *wait_waker(const Filter *filter, const ThreadStateRow *row);
