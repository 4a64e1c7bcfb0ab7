/* What hook_flows.c cannot say in C. */
.macro function name
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro each_register step
    .set offset, 0
    .irp register, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    \step %\register
    .set offset, offset + 8
    .endr
.endm

.macro load register
    mov registers_given + offset(%rip), \register
.endm

.macro store register
    mov \register, registers_found + offset(%rip)
.endm

.macro each_preserved step, registers:vararg
    .irp register, \registers
    \step %\register
    .ifc \step, push
    .cfi_adjust_cfa_offset 8
    .else
    .cfi_adjust_cfa_offset -8
    .endif
    .endr
.endm

    .text
function touches_nothing
    nopl 0x100(%rax)
    ret
end touches_nothing

/* Calls it twice, the second time from far down the stack, with every register set. Needs AVX. */
function keeps_registers
    each_preserved push, rbx, rbp, r12, r13, r14, r15
    each_register load
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vmovdqu registers_given + 120 + 32 * \number(%rip), %ymm\number
    .endr
    call touches_nothing
    lea -0x8008(%rsp), %rsp
    .cfi_adjust_cfa_offset 0x8008
    call touches_nothing
    lea 0x8008(%rsp), %rsp
    .cfi_adjust_cfa_offset -0x8008
    each_register store
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vmovdqu %ymm\number, registers_found + 120 + 32 * \number(%rip)
    .endr
    vzeroupper
    each_preserved pop, r15, r14, r13, r12, rbp, rbx
    ret
end keeps_registers

/* Each takes a count, and goes on into the other until it is used up. */
function ping
    nopl 0x100(%rax)
    dec %rdi
    jmp pong
end ping

function pong
    nopl 0x100(%rax)
    dec %rdi
    jg ping
    ret
end pong

/* switch_stacks(void **save, void *load) */
function switch_stacks
    each_preserved push, rbx, rbp, r12, r13, r14, r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    each_preserved pop, r15, r14, r13, r12, rbp, rbx
    ret
end switch_stacks

    .section .note.GNU-stack, "", @progbits
