/* The handler of the detours of prctl and syscall, as instrument/patch/detours.h describes it. It
 * shows the SandboxCall of sandbox.c to memory_before_system_call, and then jumps to the function's
 * body with the arguments and the stack as the title left them. */
#include "arch/x86_64/stack.inc"

    .text
    .globl tickscope_memory_sandbox_entry
    .type tickscope_memory_sandbox_entry, @function
    .p2align 4
tickscope_memory_sandbox_entry:
    .cfi_startproc
    sub $8, %rsp /* over the function's own %rax */
    .cfi_adjust_cfa_offset 8
    save %rax, %r10, %r9, %r8, %rcx, %rdx, %rsi, %rdi
    mov %rsp, %rdi
    call memory_before_system_call
    restore %rdi, %rsi, %rdx, %rcx, %r8, %r9, %r10, %r11, %rax
    jmp *(%r11)
    .cfi_endproc
    .size tickscope_memory_sandbox_entry, . - tickscope_memory_sandbox_entry

    .section .note.GNU-stack, "", @progbits
