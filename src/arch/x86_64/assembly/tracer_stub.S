/* The stub that a hook's thunk jumps to.
 *
 * In:  %rax is the ProbeHook, and the function's own %rax is at -8(%rsp).
 * Out: it jumps to the frame's `next`, with every register as the TracerFrame then has it.
 * If the recorder takes the thread, it never comes back here: the frame is all that is needed. */
#include "arch/x86_64/assembly/stack.inc"

    .text
    .globl tickscope_probe_stub
    .type tickscope_probe_stub, @function
tickscope_probe_stub:
    .cfi_startproc
    lea -8(%rsp), %rsp
    .cfi_adjust_cfa_offset 8
    pushf
    .cfi_adjust_cfa_offset 8
    save %rcx, %rdx, %rbx, %rbp, %rsi, %rdi, %r8, %r9, %r10, %r11, %r12, %r13, %r14, %r15, %rax
    save (%rax)

    mov %rsp, %rdi
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    .cfi_offset %rbx, -48
    and $-16, %rsp
    call tracer_on_hook
    mov %rbx, %rsp
    .cfi_def_cfa_register %rsp

    /* `next` moves to the slot of %r8, which stays in the red zone where no signal writes. */
    restore %rax, %rcx
    restore %r15, %r14, %r13, %r12, %r11, %r10, %r9, %r8
    mov %rax, -8(%rsp)
    restore %rdi, %rsi, %rbp, %rbx, %rdx, %rcx
    .cfi_restore %rbx
    popf
    .cfi_adjust_cfa_offset -8
    restore %rax
    jmp *-72(%rsp)
    .cfi_endproc
    .size tickscope_probe_stub, . - tickscope_probe_stub

/* The `next` of a call that the tracer answers itself. */
    .globl tracer_return
    .hidden tracer_return
    .type tracer_return, @function
tracer_return:
    .cfi_startproc
    ret
    .cfi_endproc
    .size tracer_return, . - tracer_return

    .section .note.GNU-stack, "", @progbits
