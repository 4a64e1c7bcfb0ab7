/* Stands in front of libc's prctl and syscall, by which a title installs a seccomp filter. Each
 * entry calls sandbox_before_NAME with the title's first six arguments, and jumps to the function
 * that this returns. The arguments and the stack are then as the title left them. */
#include "arch/x86_64/assembly/stack.inc"

.macro interpose name
    .globl \name
    .globl own_\name
    .hidden own_\name
    .type \name, @function
    .p2align 4
\name:
own_\name:
    .cfi_startproc
    save %rax, %rdi, %rsi, %rdx, %rcx, %r8, %r9
    call sandbox_before_\name
    mov %rax, %r11
    restore %r9, %r8, %rcx, %rdx, %rsi, %rdi, %rax
    jmp *%r11
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    interpose prctl
    interpose syscall

    .section .note.GNU-stack, "", @progbits
