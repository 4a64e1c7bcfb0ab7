/* Works out what is left of a system call that a stop has cut short.
 *
 * The kernel resumes most calls exactly. The others return the part of a transfer that is done, or
 * fail with EINTR and would start their timeouts again. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define CALL_ARGUMENT_COUNT 6

typedef struct CutCall {
    pid_t tid;
    int memory_fd; /* the thread's /proc/TID/mem */
    int64_t number;
    uint64_t arguments[CALL_ARGUMENT_COUNT];
    uint64_t done; /* its result, if that is a count; 0 if it was interrupted before any */
    bool needs_restart_syscall; /* the kernel would resume it by that system call */
    int64_t elapsed_ns;
    uint64_t free_stack; /* the thread's stack is unused below this address */
} CutCall;

/* The same system call with other arguments. Its result is to be added to the part that is done. */
typedef struct Remainder {
    uint64_t arguments[CALL_ARGUMENT_COUNT];
    /* If not 0, the address of a pollfd that must first become ready within `poll_ms`. If it does
     * not, the result is `late_result`. */
    uint64_t poll_address;
    int64_t poll_ms;
    int64_t late_result;
} Remainder;

/* Whether a stop can cut a call of this number short. That is true of more calls on a thread with a
 * seccomp filter, which are left out if `tid` is 0. */
bool remainder_is_possible(pid_t tid, int64_t number);

/* Returns false if the call is over, or if it needs no more than to be restarted. What the new
 * arguments point at is written to the free stack, and `call->free_stack` is lowered past it. */
bool remainder_find(CutCall *call, Remainder *remainder);

/* Copies bytes to the free stack. Returns their address, or 0. */
uint64_t cut_call_push(CutCall *call, const void *bytes, size_t size_bytes);
