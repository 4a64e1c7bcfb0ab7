/* The handlers of the detours of libtickscope-locks.so, as instrument/patch/detours.h describes
 * them. */
#include "arch/x86_64/assembly/sandbox.inc"

    .hidden __ehdr_start, __etext
    .text
/* Calls locks_handle with the function's four arguments, its Hooked, and the Caller of
 * target/locks/hooks.c. A body that jumps to its own start, as that of pthread_spin_lock does, or to
 * another hooked function, still returns into this library, and goes straight on. */
    .globl tickscope_locks_entry
    .type tickscope_locks_entry, @function
    .p2align 4
tickscope_locks_entry:
    .cfi_startproc
    lea __ehdr_start(%rip), %r8
    cmp %r8, (%rsp)
    jb 1f
    lea __etext(%rip), %r8
    cmp %r8, (%rsp)
    jae 1f
    jmp *(%rax)
1:  save %rbp, %rbx
    mov %rax, %r8
    mov %rsp, %r9
    save %rax
    call locks_handle
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    ret
    .cfi_endproc
    .size tickscope_locks_entry, . - tickscope_locks_entry

    sandbox_entry tickscope_locks_sandbox_entry, locks_before_system_call

    .section .note.GNU-stack, "", @progbits
