/* Makes the rest of a system call. This is copied into the title; see continuation.h.
 *
 * In:  %rsp is a ContinuationFrame. The thread starts at one of the two system calls, with the
 *      registers for it.
 * Out: it goes to the frame's `pc` with every register as the original call would have left it. */

    .section .rodata
    .globl continuation_code, continuation_after_poll, continuation_after_call
    .globl continuation_code_end
continuation_code:
    syscall
continuation_after_poll:
    test %rax, %rax
    js continuation_after_call
    mov 56(%rsp), %rax /* late_result */
    jz continuation_after_call
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    mov 16(%rsp), %rdx
    mov 48(%rsp), %rax /* number */
    syscall
continuation_after_call:
    add $72, %rsp
    pop %rcx /* done */
    jrcxz 2f
    test %rax, %rax
    jns 1f
    xor %eax, %eax
1:  add %rcx, %rax
2:  .irp register, rdi, rsi, rdx, r10, r8, r9
    pop %\register
    .endr
    mov (%rsp), %r11
    popf
    pop %rcx
    pop %rsp
    jmp *%rcx
continuation_code_end:

    .section .note.GNU-stack, "", @progbits
