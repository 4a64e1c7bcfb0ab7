/* System calls without libc, whose functions may be hooked and which would change errno.
 * Once a capture has started, a seccomp filter may kill for any of them; see permits.c. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "arch/abi.h"

/* Reaching it calls nothing in the loader. */
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

static inline long system_call_with(long number, const long arguments[6])
{
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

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

/* Atomic against signal handlers only, at a fraction of the cost of a locked one. */
static inline bool exchange_if(uint64_t *word, uint64_t expected, uint64_t wanted)
{
    bool exchanged;
    __asm__ volatile("cmpxchg %3, %1"
                     : "=@ccz"(exchanged), "+m"(*word), "+a"(expected)
                     : "r"(wanted)
                     : "memory");
    return exchanged;
}

/* The same for an addition to any 64-bit integer. */
#define ADD_TO(place, amount) __asm__("addq %1, %0" : "+m"(place) : "er"((int64_t)(amount)) : "cc")

/* Has a value worked out here and kept, where the compiler would do it later, or twice. */
#define SETTLE(variable) __asm__("" : "+r"(variable))

/* Reads memory that others may change, exactly once. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

/* Takes a page's fault now, and changes nothing. */
static inline void touch(void *address)
{
    __asm__ volatile("orb $0, %0" : "+m"(*(char *)address) : : "cc");
}

static inline void touch_all(void *start, uint64_t size_bytes)
{
    for (uint64_t offset = 0; offset < size_bytes; offset += PAGE_BYTES)
        touch((char *)start + offset);
    touch((char *)start + size_bytes - 1);
}
