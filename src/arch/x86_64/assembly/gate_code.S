/* The handler of the gate's detours, which is copied into the title. See protocol/gate.h.
 *
 * Contract. It is entered from a thunk, whose argument is the errand, and goes on to the body with
 * every register but the flags as the function got them. It uses only the red zone. The last eight
 * bytes are replaced by the address of the page. */
#include <asm/errno.h>
#include <asm/unistd.h>

#include "protocol/gate.h"

#define CLOCK_MONOTONIC 1
#define FUTEX_WAIT 0
#define FUTEX_WAKE 1
#define OWNER_MASK 0x3fffffff
#define PR_SET_SECCOMP 22
#define SECCOMP_MODE_STRICT 1
#define SECCOMP_SET_MODE_FILTER 1

#define BODY -16(%rsp)
#define NAP_SECONDS -32(%rsp)
#define NAP_NS -24(%rsp)
#define NAPS_LEFT -36(%rsp)
#define SEEN_BEAT -40(%rsp)
#define SEEN_BEAT_NS -112(%rsp) /* when that was first seen */

.macro each_saved operation
    .set at, -48
    .irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    \operation \register
    .set at, at - 8
    .endr
.endm

.macro save register
    mov %\register, at(%rsp)
.endm

.macro restore register
    mov at(%rsp), %\register
.endm

.macro system_call number
    mov $\number, %eax
    syscall
.endm

/* Sleeps while the request is %edx. Leaves if the recorder is gone, stopped, frozen or too slow.
 * Silence is timed by the clock, since signals may cut every nap short. */
.macro nap
    testl $OWNER_MASK, GATE_LOCK(%r8)
    jz .Lwithdraw
    cmpl $0, GATE_IS_UNATTENDED(%r8)
    jne .Lwithdraw
    mov $CLOCK_MONOTONIC, %edi
    lea NAP_SECONDS, %rsi
    system_call __NR_clock_gettime
    lea GATE_REQUEST(%r8), %rdi
    imul $1000000000, NAP_SECONDS, %rax
    add NAP_NS, %rax
    mov GATE_BEAT(%r8), %ecx
    cmp GATE_SILENT_BEAT(%r8), %ecx
    je .Lgive_up
    cmp SEEN_BEAT, %ecx
    je .Lsame_beat\@
    mov %ecx, SEEN_BEAT
    mov %rax, SEEN_BEAT_NS
.Lsame_beat\@:
    sub SEEN_BEAT_NS, %rax
    cmp $GATE_SILENCE_NS, %rax
    jg .Lsilence
    movq $0, NAP_SECONDS
    movq $GATE_NAP_NS, NAP_NS
    mov $FUTEX_WAIT, %esi
    lea NAP_SECONDS, %r10
    system_call __NR_futex
    cmp $-ETIMEDOUT, %eax
    jne .Lwoken\@
    decl NAPS_LEFT
    jz .Lgive_up
.Lwoken\@:
.endm

    .section .rodata
    .globl gate_code, gate_code_end
gate_code:
    cmpl $GATE_ERRAND_PRCTL, 8(%rax)
    je .Lprctl
    cmpl $GATE_ERRAND_SYSCALL, 8(%rax)
    jne .Lenter
    cmp $__NR_seccomp, %edi
    je .Lseccomp
    cmp $__NR_prctl, %edi
    jne .Lpass
    cmp $PR_SET_SECCOMP, %esi
    jne .Lpass
    cmp $SECCOMP_MODE_STRICT, %edx
    je .Lenter
    /* libseccomp finds out what the kernel has by calls that lack a filter, or have bad flags. */
.Lfilter_in_rcx:
    jrcxz .Lpass
    jmp .Lenter
.Lseccomp:
    cmp $SECCOMP_SET_MODE_FILTER, %esi
    je .Lfilter_in_rcx
    ja .Lpass
    test %edx, %edx
    jz .Lenter
    jmp .Lpass
.Lprctl:
    cmp $PR_SET_SECCOMP, %edi
    jne .Lpass
    cmp $SECCOMP_MODE_STRICT, %esi
    je .Lenter
    test %rdx, %rdx
    jnz .Lenter
.Lpass:
    mov (%rax), %rax
    mov %rax, BODY
    mov -8(%rsp), %rax
    jmp *BODY

.Lenter:
    each_saved save
    mov (%rax), %rcx
    mov %rcx, BODY
    mov 8(%rax), %r9
    mov .Lpage(%rip), %r8
    testl $OWNER_MASK, GATE_LOCK(%r8)
    jz .Lleave
    mov GATE_FLAGS_ADDRESS(%r8), %rcx
    testl $GATE_FLAG_TITLE, (%rcx)
    jz .Lleave
    test $GATE_ERRAND_PRCTL | GATE_ERRAND_SYSCALL, %r9d
    jz .Lload_or_exec
    mov $GATE_ERRAND_LOAD, %r9d
    lock btsl $GATE_FLAG_SANDBOX_BIT, (%rcx)
    jc .Lleave
    jmp .Lidentify
.Lload_or_exec:
    testl $GATE_FLAG_SANDBOX, (%rcx)
    jnz .Lmiss
.Lidentify:
    system_call __NR_getpid
    cmp GATE_PID(%r8), %eax
    jne .Lleave
    system_call __NR_gettid
    or %eax, %r9d
    lea GATE_REQUEST(%r8), %rdi
    movq $0, NAP_SECONDS
    movq $GATE_NAP_NS, NAP_NS
    movl $GATE_NAP_LIMIT, NAPS_LEFT
    movl $0, SEEN_BEAT
.Lask:
    xor %eax, %eax
    lock cmpxchg %r9d, (%rdi)
    je .Lasked
    cmp $GATE_OPEN, %eax
    je .Lleave
    mov %eax, %edx
    nap
    jmp .Lask
.Lasked:
    mov $FUTEX_WAKE, %esi
    mov $0x7fffffff, %edx
    system_call __NR_futex
    mov %r9d, %edx
.Lwait:
    cmp (%rdi), %edx
    jne .Lleave
    nap
    jmp .Lwait
.Lsilence:
    mov %ecx, GATE_SILENT_BEAT(%r8)
.Lgive_up:
    lock incl GATE_UNANSWERED_COUNT(%r8)
    jmp .Ltake_back
.Lwithdraw:
    lock incl GATE_MISSED_COUNT(%r8)
.Ltake_back:
    mov %r9d, %eax
    xor %ecx, %ecx
    lock cmpxchg %ecx, (%rdi)
    jmp .Lleave
.Lmiss:
    lock incl GATE_MISSED_COUNT(%r8)
.Lleave:
    each_saved restore
    mov -8(%rsp), %rax
    jmp *BODY
.Lpage:
    .quad 0
gate_code_end:

    .section .note.GNU-stack, "", @progbits
