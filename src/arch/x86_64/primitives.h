/* What C cannot say, for code that runs inside a title. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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

/* Hides a value from the compiler, anew each time that it is reached. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

/* Takes a page's fault now, and changes nothing. */
static inline void touch(void *address)
{
    __asm__ volatile("orb $0, %0" : "+m"(*(char *)address) : : "cc");
}

__attribute__((always_inline)) static inline uint64_t stack_pointer(void)
{
    uint64_t address;
    __asm__ volatile("mov %%rsp, %0" : "=r"(address));
    return address;
}

/* For each round of a loop that waits for another thread. */
#define SPIN_PAUSE() __builtin_ia32_pause()

/* The value of one of glibc's spin locks that nobody holds. */
#define FREE_SPIN_LOCK 1

/* Makes an empty function long enough for a hook's jump. */
#define LEAVE_ROOM() __asm__ volatile(".byte 0x0f, 0x1f, 0x44, 0, 0")

/* The vector registers that libc's own code may change. */
typedef struct VectorRegisters {
    _Alignas(64) uint8_t bytes[512];
} VectorRegisters;

#define VECTORS_SAVE(saved) __asm__ volatile("fxsave64 %0" : "=m"(saved))
#define VECTORS_RESTORE(saved) __asm__ volatile("fxrstor64 %0" : : "m"(saved) : "memory")
