/* The commonest ways into and out of a summary's call, step for step as target/probe/fast.c has
 * them, to which all other cases go on untouched. They are here for their few registers: the
 * compiler saves fourteen, which takes as long as the rest of a hook that reads no clock. */
#include "arch/x86_64/assembly/function.inc"
#include "arch/x86_64/assembly/stack.inc"
#include "protocol/probe_memory.h"
#include "protocol/probe_offsets.h"

#define WAY_USUAL 1

/* Above the return address and the three saved registers. */
#define PASSAGE(field) (32 + PASSAGE_##field)(%rsp)

/* Above two saved registers, the return address, and the two that probe_exit has saved. */
#define LEAVING_SLOT 40

#define NEXT_CALL(field) ((1 << CALL_SHIFT) + CALL_##field)(%rdi)
#define LIVE(field) probe_live + LIVE_##field(%rip)

    .hidden probe_enter_tree, probe_leave_counted
    .section probe_fast, "ax", @progbits

/* Only for the stub, which has the hook in %rax and the Passage on top of its stack, and takes %rdi
 * back from there. */
    .p2align 6
function probe_enter_tree
    save %rcx, %rdx, %r8
    cmpl $0, HOOK_ROLE(%rax)
    jne .Lenter_otherwise
    mov probe_thread@gottpoff(%rip), %rdx
    mov LIVE(CAPTURE_NUMBER), %rcx
    cmp %rcx, %fs:THREAD_CAPTURE_NUMBER(%rdx)
    jne .Lenter_otherwise
    mov %fs:THREAD_THREAD_SLOT(%rdx), %rsi
    cmpl $(FORM_TREE), SLOT_FAST_FORM(%rsi)
    jne .Lenter_otherwise
    mov SLOT_DEPTH(%rsi), %r8d
    cmp %fs:THREAD_DEPTH_LIMIT(%rdx), %r8d
    jae .Lenter_otherwise
    mov %r8d, %edi
    shl $(CALL_SHIFT), %rdi
    add %fs:THREAD_CALLS(%rdx), %rdi /* the caller */

    lea PASSAGE(RETURN_ADDRESS), %rcx
    not %rcx
    add CALL_SLOT(%rdi), %rcx
    cmp $(NEAR_BYTES), %rcx
    jae .Lenter_otherwise

    mov PASSAGE(RETURN_ADDRESS), %rcx
    shr $2, %rcx
    and $(PROBE_LANDING_HOMES - 1), %ecx
    lea probe_return_addresses + 8 * PROBE_LANDING_FIRST(%rip), %rsi
    mov (%rsi, %rcx, 8), %rsi
    cmp PASSAGE(RETURN_ADDRESS), %rsi
    jne .Lenter_otherwise
    imul $(-PROBE_LANDING_BYTES), %rcx, %rcx
    lea probe_exit - (1 + PROBE_LANDING_FIRST) * PROBE_LANDING_BYTES(%rip), %rsi
    add %rsi, %rcx
    mov %rcx, PASSAGE(LANDING)

    mov HOOK_NUMBER(%rax), %eax
    shl $32, %rax
    mov CALL_HOME(%rdi), %ecx
    or %rcx, %rax
    mov %fs:THREAD_CPU_ADDRESS(%rdx), %rdx
    mov (%rdx), %edx
    mov LIVE(NODES), %rsi
    mov NEXT_CALL(NODE), %ecx
    shl $(NODE_SHIFT), %rcx
    mov NODE_FOLLOWER(%rsi, %rcx), %ecx
    shl $(NODE_SHIFT), %rcx
    cmp %rax, NODE_PARENT(%rsi, %rcx)
    jne .Lenter_otherwise
    cmp %dx, NODE_CPU(%rsi, %rcx)
    jne .Lenter_otherwise
    movzbl NODE_UNTIMED_LEFT(%rsi, %rcx), %edx
    dec %edx
    js .Ltime
    mov %dl, NODE_UNTIMED_LEFT(%rsi, %rcx)

/* Leaves the thread slot in %r8. */
.macro open_call
    mov NODE_FOLLOWER(%rsi, %rcx), %edx
    shl $(NODE_SHIFT), %rdx
    prefetcht0 (%rsi, %rdx)
    lea 1(%r8), %edx
    mov probe_thread@gottpoff(%rip), %r8
    mov %fs:THREAD_THREAD_SLOT(%r8), %r8
    mov %edx, SLOT_DEPTH(%r8)
    incq NODE_CALLS(%rsi, %rcx)
    mov NODE_HOME(%rsi, %rcx), %edx
    mov %edx, NEXT_CALL(HOME)
    shr $32, %rax
    shl $(32 - NODE_SHIFT), %rcx
    or %rcx, %rax
    mov %rax, NEXT_CALL(NUMBER) /* and the node */
.endm

.macro land
    lea PASSAGE(RETURN_ADDRESS), %rax
    mov %rax, NEXT_CALL(SLOT)
    mov PASSAGE(HOOK), %rax
    mov HOOK_BODY(%rax), %rax
    mov %rax, PASSAGE(HOOK)
    mov PASSAGE(LANDING), %rax
    add $(PROBE_LANDING_CALL_BYTES), %rax
    mov %rax, PASSAGE(RETURN_ADDRESS)
    mov PASSAGE(ARGUMENT2), %rsi
    mov $(WAY_USUAL), %eax
    restore %r8, %rdx, %rcx
    ret
    .cfi_adjust_cfa_offset 24
.endm

    open_call
    mov LIVE(MEMORY), %rax
    mov MEMORY_COARSE_TIME(%rax), %eax
    mov %eax, NEXT_CALL(TIMING)
    land

/* Only while every call is timed. */
.Ltime:
    mov LIVE(MEMORY), %rdx
    cmpl $0, MEMORY_SPARES_BRIEF_CALLS(%rdx)
    jne .Lenter_otherwise
    mov LIVE(RECORDER_LOCK), %rdx
    testl $(OWNER_DIED), (%rdx)
    jnz .Lenter_otherwise
    cmpl $0, NODE_HISTOGRAM(%rsi, %rcx)
    je .Lenter_otherwise
    cmpl $-1, NODE_TIMED_CALLS(%rsi, %rcx)
    adcl $0, NODE_TIMED_CALLS(%rsi, %rcx)
    movzbl NODE_OWED_BAR(%rsi, %rcx), %edx
    add NODE_HISTOGRAM(%rsi, %rcx), %edx
    shl $3, %rdx
    add LIVE(WORDS), %rdx
    prefetcht0 (%rdx)
    open_call
    movl $(PROBE_WHOLE_CALL), NEXT_CALL(TIMING)
    rdtsc
    shl $32, %rdx
    sub SLOT_PAUSED_TICKS(%r8), %rax
    add %rdx, %rax
    mov %rax, NEXT_CALL(START_TICKS)
    land

.Lenter_otherwise:
    lea 32(%rsp), %rdi
    mov PASSAGE(ARGUMENT2), %rsi
    restore %r8, %rdx, %rcx
    jmp probe_enter_for_tree
end_function probe_enter_tree

/* For a call that was only counted. %rdi has its slot. */
    .p2align 6
function probe_leave_counted
    save %rcx, %rdx
    mov probe_thread@gottpoff(%rip), %rax
    mov LIVE(CAPTURE_NUMBER), %rcx
    cmp %rcx, %fs:THREAD_CAPTURE_NUMBER(%rax)
    jne .Lleave_otherwise
    mov %fs:THREAD_THREAD_SLOT(%rax), %rdx
    cmpl $(FORM_TREE), SLOT_FAST_FORM(%rdx)
    jne .Lleave_otherwise
    mov SLOT_DEPTH(%rdx), %ecx
    shl $(CALL_SHIFT), %rcx
    mov %fs:THREAD_CALLS(%rax), %rax
    cmp %rdi, CALL_SLOT(%rax, %rcx)
    jne .Lleave_otherwise
    movq $0, CALL_SLOT(%rax, %rcx) /* first, so that no signal handler starts to time the call */
    mov LIVE(MEMORY), %rdi
    mov MEMORY_COARSE_TIME(%rdi), %edi
    cmp %edi, CALL_TIMING(%rax, %rcx)
    lea LEAVING_SLOT(%rsp), %rdi
    jne .Lkeep_open
    cmp %rdi, CALL_SLOT - (1 << CALL_SHIFT)(%rax, %rcx)
    sete %al /* after a tail call, the stub asks again */
    movzbl %al, %eax
    inc %eax
    shr $(CALL_SHIFT), %rcx
    dec %ecx
    mov %ecx, SLOT_DEPTH(%rdx)
    restore %rdx, %rcx
    ret
    .cfi_adjust_cfa_offset 16
.Lkeep_open:
    mov %rdi, CALL_SLOT(%rax, %rcx)
.Lleave_otherwise:
    restore %rdx, %rcx
    jmp probe_leave_for_tree
end_function probe_leave_counted

    .section .note.GNU-stack, "", @progbits
