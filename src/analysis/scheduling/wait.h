/* Words for why a thread was off its core, and for what brought it back. */
#pragma once

#include "analysis/query/filter.h"

/* The system call that the thread waited in, such as "futex"; NULL if none is known. */
const char *wait_system_call(const Filter *filter, const ThreadStateRow *row);

/* NONE is for a running thread, and CORE for a ready one. */
// clang-format off
#define WAIT_REASONS(X) \
    X(NONE, NULL) X(CORE, "core") X(DISK, "disk") X(LOCK, "lock") X(SLEEP, "sleep") \
    X(POLL, "poll") X(READ, "read") X(WRITE, "write") X(NETWORK, "network") X(CHILD, "child") \
    X(SIGNAL, "signal") X(STOPPED, "stopped") X(KERNEL, "kernel") X(OTHER, "other") \
    X(CONDITION, "condition") X(SEMAPHORE, "semaphore") X(BARRIER, "barrier") X(JOIN, "join") \
    X(FUTEX, "futex")
// clang-format on

typedef enum WaitReason {
#define REASON(id, name) REASON_##id,
    WAIT_REASONS(REASON)
#undef REASON
} WaitReason;

WaitReason wait_reason(const ThreadStateRow *row);
const char *wait_reason_name(const ThreadStateRow *row);

/* Whether a frame is of the C or C++ library, a Vulkan driver, or Tickscope. */
bool wait_is_plumbing(Capture *capture, const StackEntry *entry);

/* The innermost function of a stack that is the program's own: outside the kernel and the C and C++
 * libraries, unless it has no other. `*function_id` is set too. NULL and 0 without a stack. */
const char *wait_function(const Filter *filter, int64_t stack_id, int64_t *function_id);

/* The same with its line: "write_save (save.c:88)". */
const char *wait_place(const Filter *filter, int64_t stack_id);

/* A thread's label, "timer", "interrupt", or NULL if that is unknown. */
const char *wait_waker(const Filter *filter, const ThreadStateRow *row);
