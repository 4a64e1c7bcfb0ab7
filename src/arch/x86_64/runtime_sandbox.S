/* Stands in front of libc's prctl and syscall, by which a title installs a seccomp filter.
 * Each entry calls sandbox_before_NAME with the title's first six arguments, and jumps to the function
 * that this returns. The arguments and the stack are then as the title left them. */

.macro interpose name
    .globl \name
    .globl own_\name
    .hidden own_\name
    .type \name, @function
    .p2align 4
\name:
own_\name:
    .cfi_startproc
    .irp register, %rax, %rdi, %rsi, %rdx, %rcx, %r8, %r9
    push \register
    .cfi_adjust_cfa_offset 8
    .endr
    call sandbox_before_\name
    mov %rax, %r11
    .irp register, %r9, %r8, %rcx, %rdx, %rsi, %rdi, %rax
    pop \register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    interpose prctl
    interpose syscall

    .section .note.GNU-stack, "", @progbits
