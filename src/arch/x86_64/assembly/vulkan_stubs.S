/* The stubs of target/vulkan/unknown.h. Each keeps the arguments, calls unknown_note with the first
 * of them and its own number, and jumps to the function that is returned. */
#include "protocol/vulkan_stubs.h"

#define SAVED_BYTES (8 * 8 + 6 * 8 + 8)

    .text
    .globl unknown_stubs
    .hidden unknown_stubs
    .type unknown_stubs, @function
    .balign UNKNOWN_STUB_BYTES
unknown_stubs:
    .cfi_startproc
    .set number, 0
    .rept UNKNOWN_LIMIT
    endbr64
    mov $number, %r11d
    jmp 1f
    .balign UNKNOWN_STUB_BYTES
    .set number, number + 1
    .endr

1:  sub $SAVED_BYTES, %rsp
    .cfi_adjust_cfa_offset SAVED_BYTES
    .set offset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
    movq %\register, offset(%rsp)
    .set offset, offset + 8
    .endr
    mov %r11d, %esi
    call unknown_note
    .set offset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
    movq offset(%rsp), %\register
    .set offset, offset + 8
    .endr
    add $SAVED_BYTES, %rsp
    .cfi_adjust_cfa_offset -SAVED_BYTES
    jmp *%rax
    .cfi_endproc
    .size unknown_stubs, . - unknown_stubs

    .section .note.GNU-stack, "", @progbits
