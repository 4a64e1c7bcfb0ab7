/* Makes the rest of a system call. This is copied into the title; see continuation.h.
 *
 * In:  %rsp is an UnwindFrame, and a ContinuationFrame follows it. The thread starts at `call_site`,
 *      with the registers for that system call. From there it pops a word and comes to %rbx, which
 *      is continuation_after_poll or continuation_after_call.
 * Out: it goes to the frame's `pc` with every register as the original call would have left it. */

#define CONTEXT_BYTES 176 /* the rest of the UnwindFrame */

    .section .rodata
    .globl continuation_code, continuation_after_poll, continuation_after_call
    .globl continuation_code_end
/* The call site, unless libc lends one. */
continuation_code:
    syscall
    add $8, %rsp
    jmp *%rbx
continuation_after_poll:
    lea CONTEXT_BYTES(%rsp), %rcx
    test %rax, %rax
    js continuation_after_call
    mov 56(%rcx), %rax /* late_result */
    jz continuation_after_call
    mov (%rcx), %rdi
    mov 8(%rcx), %rsi
    mov 16(%rcx), %rdx
    mov 48(%rcx), %rax /* number */
    lea continuation_after_call(%rip), %rbx
    sub $8, %rsp /* the red zone has kept the return address */
    jmp *72(%rcx) /* call_site */
continuation_after_call:
    add $CONTEXT_BYTES + 80, %rsp
    pop %rbx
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
