/* Defines a handler for the detours of prctl and syscall, as instrument/patch/detours.h describes
 * it. It shows the SandboxCall of target/common/sandbox.h to `watcher`, and then jumps to the
 * function's body with the arguments and the stack as the title left them. */
#include "arch/x86_64/assembly/stack.inc"

.macro sandbox_entry name, watcher
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
    sub $8, %rsp /* over the function's own %rax */
    .cfi_adjust_cfa_offset 8
    save %rax, %r10, %r9, %r8, %rcx, %rdx, %rsi, %rdi
    mov %rsp, %rdi
    call \watcher
    restore %rdi, %rsi, %rdx, %rcx, %r8, %r9, %r10, %r11, %rax
    jmp *(%r11)
    .cfi_endproc
    .size \name, . - \name
.endm
