/* System calls without libc, whose functions may be hooked and which would change errno.
 * Once a capture has started, a seccomp filter may kill for any of them; see permits.c. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "arch/abi.h"
#include "arch/primitives.h"

/* Reaching it calls nothing in the loader. */
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

/* Returns minus errno for a failure. */
#define SYSTEM_CALL(name, ...) system_call_with(SYS_##name, (const long[6]){__VA_ARGS__})

/* Returns the mask to go back to. The signals of faults stay open: blocked, they would kill. */
static inline uint64_t signals_block(void)
{
    uint64_t faults =
        1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1) | 1 << (SIGSYS - 1) | 1 << (SIGTRAP - 1);
    uint64_t blocked = ~faults;
    uint64_t before = 0;
    SYSTEM_CALL(rt_sigprocmask, SIG_BLOCK, (long)&blocked, (long)&before, sizeof before);
    return before;
}

static inline void signals_restore(uint64_t mask)
{
    SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask);
}

/* Keeps the compiler from moving memory accesses across it, for the sake of signal handlers. */
static inline void in_order(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Reads memory that others may change, exactly once. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

static inline void touch_all(void *start, uint64_t size_bytes)
{
    for (uint64_t offset = 0; offset < size_bytes; offset += PAGE_BYTES)
        touch((char *)start + offset);
    touch((char *)start + size_bytes - 1);
}
