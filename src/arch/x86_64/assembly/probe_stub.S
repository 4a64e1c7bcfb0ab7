/* The stub through which every hooked call passes, and its ways back.
 *
 *     caller --call--> function --jmp--> thunk --jmp--> stub --jmp--> landing --call--> body
 *     caller <--ret--- exit <-------------------jmp------------------ landing <--ret---
 *
 * Contract. The stub is entered from a thunk (protocol/probe.h), with %rax pointing at a ProbeHook
 * and the function's %rax at -8(%rsp). The body gets every register as the function did, and the
 * caller gets every register as the body left it, but for the flags. The C functions that are
 * called from here preserve all but %rax, and touch no vector register.
 *
 * The landing's call reuses the slot of the return address: stack arguments stay in place, and
 * calls pair with returns for the predictor. Each return address has a landing of its own, so the
 * way back depends on nothing that a thread, a fiber or a capture could lose or get wrong. */
#include "arch/x86_64/assembly/function.inc"
#include "arch/x86_64/assembly/stack.inc"
#include "protocol/probe_memory.h"

/* The Passage of state.h, from the slot. */
#define PASSAGE_BYTES 40
#define SAVED_RAX -8
#define LANDING -16
#define BODY -24

/* The Way between the slow one and the other. */
#define WAY_USUAL 1

/* Modulo 2^32. */
#define INVERSE_OF_LANDING_BYTES 0x38e38e39

#define DWARF_RSP 7
#define DWARF_RIP 16
#define CFA_DEF_CFA_EXPRESSION 0x0f
#define CFA_EXPRESSION 0x10
#define CFA_VAL_EXPRESSION 0x16
#define OP_DEREF 0x06
#define OP_DUP 0x12
#define OP_AND 0x1a
#define OP_DIV 0x1b
#define OP_MINUS 0x1c
#define OP_MUL 0x1e
#define OP_PLUS 0x22
#define OP_NOT_EQUAL 0x2e
#define OP_ADD(number) 0x23, number
#define OP_LITERAL(number) (0x30 + number)
#define OP_RSP(offset) 0x77, (offset & 0x7f)
#define OP_DEREF_4 0x94, 4

/* The lengths in bytes follow the names. */
#define OP_ROUNDED_RSP_6(offset, unit) \
    OP_RSP(offset), OP_LITERAL(unit), OP_DIV, OP_LITERAL(unit), OP_MUL

/* Unwind rules can name no symbol. They get from the slot to the operand of the landing's jump, and
 * from there to the end of the phantom, before which lies the offset of the table. */
#define OP_LANDING_7 OP_ROUNDED_RSP_6(-8, 8), OP_DEREF
#define OP_BEFORE_EXIT_13 OP_LANDING_7, OP_DUP, OP_ADD(1), OP_DEREF_4, OP_PLUS
#define OP_TABLE_19 OP_BEFORE_EXIT_13, OP_ADD(1), OP_DUP, OP_DEREF_4, OP_PLUS
#define OP_TABLE_OFFSET_15 \
    OP_LANDING_7, OP_ADD(1), OP_DEREF_4, OP_LITERAL(PROBE_LANDING_BYTES), OP_DIV, OP_LITERAL(8), OP_MUL

/* 0 if bit 1 of the stack pointer is set, else 1. */
#define OP_IS_UNMARKED_8 \
    OP_LITERAL(1), OP_RSP(0), OP_LITERAL(2), OP_AND, OP_LITERAL(2), OP_DIV, OP_MINUS

/* Says aloud that the caller has this very stack pointer, which an unwinder would not believe. */
#define CFI_EMPTY_FRAME .cfi_escape CFA_VAL_EXPRESSION, DWARF_RSP, 2, OP_RSP(0)

.macro grow_frame bytes
    lea -(\bytes)(%rsp), %rsp
    .cfi_adjust_cfa_offset \bytes
.endm

    .hidden probe_landings, probe_phantom, probe_search_frame, probe_exit, probe_return, probe_measured
    .section probe_fast, "ax", @progbits
    .p2align 6

.macro stub_copy
0:  grow_frame 16
    save %rax, %rsi, %rdi
    mov %rsp, %rdi
    call *probe_enter(%rip)
    cmp $(WAY_USUAL), %eax
    jne .Lother_way\@
.Lland\@:
    .cfi_remember_state
    mov (%rsp), %rdi
    mov PASSAGE_BYTES + SAVED_RAX(%rsp), %rax
    grow_frame (-PASSAGE_BYTES - 8)
    CFI_EMPTY_FRAME
    jmp *LANDING - 8(%rsp)
    .cfi_restore_state
    .cfi_def_cfa_offset PASSAGE_BYTES + 8 /* for an assembler that keeps a sum of its own */
.Lother_way\@:
    ja .Ljump\@
    call probe_enter_slowly
    cmp $(WAY_USUAL), %eax
    je .Lland\@
.Ljump\@:
    mov (%rsp), %rdi
    mov PASSAGE_BYTES + SAVED_RAX(%rsp), %rax
    grow_frame (-PASSAGE_BYTES)
    jmp *BODY(%rsp)
    .org 0b + PROBE_STUB_BYTES, 0xcc
.endm

function tickscope_probe_stub
    .rept PROBE_STUB_COUNT
    stub_copy
    .endr
end_function tickscope_probe_stub

/* A landing unwinds into the phantom, and that into the caller, which gets its true stack pointer,
 * CFA and return address. The phantom has the personality routine, and a stack pointer of its own,
 * one byte up: LLVM's unwinder would take it for the caller otherwise. */
function probe_landings
    .cfi_def_cfa %rsp, 0
    .cfi_escape CFA_VAL_EXPRESSION, DWARF_RSP, 2, OP_RSP(1)
    .cfi_escape CFA_VAL_EXPRESSION, DWARF_RIP, 15, OP_BEFORE_EXIT_13, OP_LITERAL(4), OP_MINUS
    .rept PROBE_LANDING_HOMES
    call *BODY - 8(%rsp)
    .byte 0xe9 /* always the long jump, whose operand is the landing's number times its size */
    .long probe_exit - . - 4
    .endr
end_function probe_landings

/* If search.c has marked its stack pointer, it unwinds into the table's first entry instead. */
function probe_phantom
    .cfi_personality 0x1b, probe_personality
    .cfi_escape CFA_DEF_CFA_EXPRESSION, 6, OP_ROUNDED_RSP_6(0, 4)
    .cfi_escape CFA_EXPRESSION, DWARF_RIP, 44, OP_TABLE_19, OP_TABLE_OFFSET_15, OP_IS_UNMARKED_8, \
        OP_MUL, OP_PLUS
    .fill PROBE_LANDING_FIRST * PROBE_LANDING_BYTES - 4, 1, 0x90
    .long probe_return_addresses - .
end_function probe_phantom

function probe_exit
    .cfi_def_cfa_offset 0
    CFI_EMPTY_FRAME
    grow_frame 8
    .cfi_restore %rsp
    save %rax, %rdi
    lea probe_exit - PROBE_LANDING_BYTES + PROBE_LANDING_CALL_BYTES(%rip), %eax
    sub 16(%rsp), %eax
    imul $(INVERSE_OF_LANDING_BYTES), %eax, %eax
    lea probe_return_addresses(%rip), %rdi
    mov (%rdi, %rax, 8), %rax
    mov %rax, 16(%rsp)
    lea 16(%rsp), %rdi
.Lleave:
    call *probe_leave(%rip)
    cmp $(WAY_USUAL), %eax
    jne .Lleave_otherwise
.Lleft:
    .cfi_remember_state
    restore %rdi, %rax
    ret
    .cfi_restore_state
.Lleave_otherwise:
    ja .Lleave
    call probe_leave_slowly
    jmp .Lleft
end_function probe_exit

/* Lies between the phantom and the caller while libgcc searches for a handler; see search.c. The
 * caller of a signal frame is looked up at its pc, and not before it, so this gives an address
 * within the call. A return address of zero stays zero. */
function probe_search_frame
    .cfi_signal_frame
    .cfi_def_cfa %rsp, 0
    .cfi_escape CFA_VAL_EXPRESSION, DWARF_RSP, 6, OP_ROUNDED_RSP_6(0, 8)
    .cfi_escape CFA_VAL_EXPRESSION, DWARF_RIP, 40, OP_TABLE_19, OP_TABLE_OFFSET_15, OP_PLUS, \
        OP_DEREF, OP_DUP, OP_LITERAL(0), OP_NOT_EQUAL, OP_MINUS
    nop
end_function probe_search_frame

function probe_return
    ret
end_function probe_return

/* An empty function with a thunk, as the recorder would hook it. */
function probe_measured
    .byte 0xe9, 0, 0, 0, 0
    mov %rax, -8(%rsp)
    lea probe_measured_hook(%rip), %rax
    jmp *tickscope_probe_stub@GOTPCREL(%rip)
end_function probe_measured

    .section .note.GNU-stack, "", @progbits
