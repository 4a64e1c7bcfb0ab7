/* The handler of every detour, as instrument/patch/detours.h describes it. It builds the Call of
 * target/allocations/hooks.c and leaves every register as it found it, but for a result in %rax: a
 * caller that was compiled with its allocator may keep values in any register that the allocator
 * does not use. */
#include "arch/x86_64/assembly/stack.inc"

.macro grow_frame bytes
    sub $\bytes, %rsp
    .cfi_adjust_cfa_offset \bytes
.endm

    .text
    .globl tickscope_memory_entry
    .type tickscope_memory_entry, @function
    .p2align 4
tickscope_memory_entry:
    .cfi_startproc
    grow_frame 8 /* over the function's own %rax */
    save %rax, %rbp, %rbx, %r11, %r10, %r9, %r8, %rcx, %rdx, %rsi, %rdi
    mov %rsp, %rdi
    grow_frame 8
    call memory_handle
    grow_frame -8
    restore %rdi, %rsi, %rdx, %rcx, %r8, %r9, %r10, %r11
    grow_frame -24
    restore %rax
    ret
    .cfi_endproc
    .size tickscope_memory_entry, . - tickscope_memory_entry

    .section .note.GNU-stack, "", @progbits
