/* The handler of a present function's detour, as instrument/patch/detours.h describes it. It calls
 * presents_note with the first two arguments and the detour's own, and jumps to the function's body,
 * so it leaves no frame on the stack. */
#include "arch/x86_64/assembly/stack.inc"

    .text
    .globl tickscope_presents_entry
    .type tickscope_presents_entry, @function
    .p2align 4
tickscope_presents_entry:
    .cfi_startproc
    sub $8, %rsp /* over the function's own %rax */
    .cfi_adjust_cfa_offset 8
    save %rax, %r10, %r9, %r8, %rcx, %rdx, %rsi, %rdi
    mov 8(%rax), %rdx
    call presents_note
    restore %rdi, %rsi, %rdx, %rcx, %r8, %r9, %r10, %r11, %rax
    jmp *(%r11)
    .cfi_endproc
    .size tickscope_presents_entry, . - tickscope_presents_entry

    .section .note.GNU-stack, "", @progbits
