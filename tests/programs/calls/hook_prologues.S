/* Functions whose first bytes are hard to move. Each takes and returns one integer. */
.macro function name, alignment=4
    .p2align \alignment
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

/* A function that main calls. */
.macro tried name, alignment=4
    .pushsection .rodata
.Lname_\name:
    .string "\name"
    .section trials, "aw"
    .quad .Lname_\name, \name
    .popsection
    function \name, \alignment
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .data
seven:
    .quad 7
helper_address:
    .quad helper

    .section .rodata
table:
    .long .Lfrom_table - table, .Lother_case - table, .Lother_case - table

    .text
function helper
    lea 1000(%rdi), %rax
    ret
end helper

tried marked_target
    endbr64
    lea 1(%rdi, %rdi), %rax
    ret
end marked_target

tried short_branch
    test %edi, %edi
    jz 1f
    lea 5(%rdi), %rax
    ret
1:  mov $99, %eax
    ret
end short_branch

tried short_jump
    inc %edi
    jmp 1f
    ud2
1:  mov %rdi, %rax
    ret
end short_jump

tried calls_at_once
    push %rbx
    .cfi_adjust_cfa_offset 8
    call helper
    pop %rbx
    .cfi_adjust_cfa_offset -8
    inc %rax
    ret
end calls_at_once

tried calls_through_memory
    push %rbx
    .cfi_adjust_cfa_offset 8
    call *helper_address(%rip)
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
end calls_through_memory

tried returns_into_patch
    push %rbx
    .cfi_adjust_cfa_offset 8
    call *%rsi
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
end returns_into_patch

tried reads_near
    mov seven(%rip), %rax
    add %rdi, %rax
    ret
end reads_near

tried compares_near
    cmpq $7, seven(%rip)
    sete %al
    movzbl %al, %eax
    ret
end compares_near

tried counts_down
    mov %edi, %ecx
    jrcxz 1f
    mov $3, %eax
    ret
1:  mov $4, %eax
    ret
end counts_down

tried tiny_padded
    mov %edi, %eax
    ret
end tiny_padded

tried tiny_packed
    mov %edi, %eax
    ret
end tiny_packed

tried after_tiny, 0
    lea 12345(%rdi), %rax
    ret
end after_tiny

tried loops_to_start
1:  sub $2, %edi
    jg 1b
    lea 10(%rdi), %eax
    ret
end loops_to_start

tried loops_to_start_from_far
1:  sub $2, %edi
    .fill 300, 1, 0x90
    jg 1b
    lea 10(%rdi), %eax
    ret
end loops_to_start_from_far

tried branches_in_from_near
    xor %eax, %eax
1:  add %edi, %eax
    dec %edi
    jg 1b
    ret
end branches_in_from_near

tried branches_in_from_far
    xor %eax, %eax
1:  add %edi, %eax
    .fill 300, 1, 0x90
    dec %edi
    jg 1b
    ret
end branches_in_from_far

tried entered_by_another
    inc %edi
.Lside_door:
    lea 7(%rdi), %rax
    ret
end entered_by_another

tried enters_another
    add $1000, %edi
    jmp .Lside_door
end enters_another

tried branches_in_by_table
    xor %ecx, %ecx
.Lfrom_table:
    inc %ecx
    lea -2(%rcx), %eax
    shr $31, %eax
    xor $1, %eax
    cmp $2, %eax
    ja .Lother_case
    lea table(%rip), %rdx
    movslq (%rdx, %rax, 4), %rax
    add %rdx, %rax
    jmp *%rax
.Lother_case:
    lea (%rdi, %rcx), %eax
    ret
end branches_in_by_table

tried has_cold_part
    push %rbx
    .cfi_adjust_cfa_offset 8
    mov %edi, %ebx
    test $1, %edi
    jnz has_cold_part.cold
.Lwarm:
    mov %ebx, %eax
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
end has_cold_part

function has_cold_part.cold
    .cfi_adjust_cfa_offset 8
    add $100000, %ebx
    jmp .Lwarm
end has_cold_part.cold

tried has_unnamed_part
    push %rbx
    .cfi_adjust_cfa_offset 8
    mov %edi, %ebx
    jmp jumped_to
end has_unnamed_part

function jumped_to
    .cfi_adjust_cfa_offset 8
    lea 31(%rbx), %eax
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
end jumped_to

    .section .note.GNU-stack, "", @progbits
