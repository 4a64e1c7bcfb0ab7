/* Calls a function on a stack between two guard pages, and tells no unwinder of the switch. */
#pragma once

#include <sys/mman.h>

__attribute__((noinline, unused)) static void call_on_other_stack(void (*function)(void))
{
    const size_t guard_bytes = 4096, stack_bytes = 1 << 20;
    char *pool = (char *)mmap(0, stack_bytes + 2 * guard_bytes, PROT_NONE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *top = pool + guard_bytes + stack_bytes;
    mprotect(pool + guard_bytes, stack_bytes, PROT_READ | PROT_WRITE);
    __asm__ volatile("mov %%rsp, %%rbx; mov %1, %%rsp; call *%0; mov %%rbx, %%rsp"
                     : "+a"(function), "+d"(top)
                     :
                     : "rbx", "rcx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory", "cc");
    munmap(pool, stack_bytes + 2 * guard_bytes);
}
