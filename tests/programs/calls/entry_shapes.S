/* Functions whose first bytes are hard to patch, and code that only looks like a function. */
.macro function name
    .p2align 4
    .type \name, @function
\name:
    .cfi_startproc
.endm
.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
function marked
    endbr64
    lea 1(%rdi), %eax
    add $2, %eax
    ret
end marked

function tiny_padded
    ret
end tiny_padded

function tiny_unpadded
    ret
end tiny_unpadded
    .type neighbour, @function
neighbour:
    .cfi_startproc
    mov $7, %eax
    ret
end neighbour

function short_loop
1:  dec %edi
    jg 1b
    mov %edi, %eax
    ret
end short_loop

function long_loop
1:  dec %edi
    .fill 80, 1, 0x90
    jg 1b
    ret
end long_loop

function entered_from_afar
    xor %eax, %eax
.Lafter_clearing:
    add $5, %eax
    ret
end entered_from_afar

function enters_another
    mov $1, %eax
    jmp .Lafter_clearing
end enters_another

function entered_by_table
    inc %esi
.Lcase:
    lea .Ltable(%rip), %rax
    movslq (%rax, %rdi, 4), %rcx
    add %rcx, %rax
    jmp *%rax
.Ldone:
    ret
end entered_by_table

function entered_by_throw
    .cfi_lsda 0x1b, .Lhandlers
    jmp 1f
.Lpad:
    ud2
1:  mov $1, %eax
    ret
end entered_by_throw

function reads_return_address
    push %rbx
    .cfi_adjust_cfa_offset 8
    mov 8(%rsp), %rax
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
end reads_return_address

function fences
    lock orq $0, (%rsp)
    ret
end fences

function opens_library
    mov $2, %esi
    jmp dlopen@PLT
end opens_library

function reaches_opener
    mov $0, %edi
    jmp opens_library
end reaches_opener

function enters_kernel
    syscall
    add $1, %eax
    ret
end enters_kernel

function has_continuation
    push %rbx
    .cfi_adjust_cfa_offset 8
    mov $1, %ebx
    jmp continuation
end has_continuation

/* Its unwind rules wrongly say that it starts a frame. */
function continuation
    mov $3, %eax
    add $8, %rsp
    ret
end continuation

function ends_unreachably
    push %rbx
    .cfi_adjust_cfa_offset 8
    call follows_dead_jump
    jmp 1f
1:
end ends_unreachably
    .type follows_dead_jump, @function
follows_dead_jump:
    .cfi_startproc
    mov $4, %eax
    ret
end follows_dead_jump

    .section .rodata
    .p2align 2
.Ltable:
    .long .Lcase - .Ltable, .Ldone - .Ltable

    .section .gcc_except_table, "a"
.Lhandlers:
    .byte 0xff, 0xff, 1, 4
    .byte 0, 1, .Lpad - entered_by_throw, 0

    .section .note.GNU-stack, "", @progbits
