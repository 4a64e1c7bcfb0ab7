/* The code that runs between the copies of blocks. */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "arch/x86_64/emit.h"

#define BETWEEN_BLOCKS ((Landmark){.flags = SAVED_RAX | SAVED_RCX | GOING_TO_TARGET | LOGGED})

uint32_t emit_check(CodeBuffer *code, const Translation *translation)
{
    uint32_t start = code->offset;
    Landmark at = {.pc = translation->address};
    emit_landmark(code, at, 0);
    emit_save(code, RAX, SLOT(borrowed.rax));
    emit_save(code, RCX, SLOT(borrowed.rcx));
    emit_landmark(code, at, SAVED_RAX | SAVED_RCX);
    emit_constant(code, RAX, translation->address);
    emit_save(code, RAX, SLOT(target));
    uint32_t size_bytes = translation->starts[translation->row.instruction_count];
    for (uint32_t place = 0, width; place < size_bytes; place += width) {
        uint32_t expected = 0;
        width = size_bytes - place >= 4 ? 4 : 1;
        memcpy(&expected, translation->bytes + place, width);
        if (width == 4)
            EMIT(code, 0x8b, 0x88); /* mov distance(%rax), %ecx */
        else
            EMIT(code, 0x0f, 0xb6, 0x88); /* movzbl */
        emit_32(code, place);
        EMIT(code, 0x8d, 0x89); /* lea distance(%rcx), %ecx */
        emit_32(code, -expected);
        emit_jump_unless_rcx_is_zero(code, code->ask_offset);
    }
    emit_load(code, RAX, SLOT(borrowed.rax));
    emit_load(code, RCX, SLOT(borrowed.rcx));
    emit_jump(code, translation->offset);
    return start;
}

/* The call wakes a futex that nobody waits on. Another thread may put this one under a seccomp
 * filter at any time, and no filter of a program with threads can forbid that call. */
void translate_ask(CodeBuffer *code)
{
    code->ask_offset = code->offset;
    emit_landmark(code, BETWEEN_BLOCKS, 0);
    emit_save(code, R11, SLOT(borrowed.r11));
    emit_save(code, RDI, SLOT(borrowed.rdi));
    emit_save(code, RSI, SLOT(borrowed.rsi));
    emit_landmark(code, BETWEEN_BLOCKS, SAVED_TO_ASK);
    EMIT(code, 0x48, 0x8d); /* lea */
    emit_slot_operand(code, RDI, SLOT(target));
    emit_constant(code, RSI, FUTEX_WAKE_PRIVATE);
    emit_constant(code, RAX, SYS_futex);
    EMIT(code, 0x0f, 0x05);
    emit_load(code, RDI, SLOT(borrowed.rdi));
    emit_load(code, RSI, SLOT(borrowed.rsi));
    emit_load(code, RAX, SLOT(borrowed.rax));
    emit_load(code, RCX, SLOT(borrowed.rcx));
    emit_load(code, R11, SLOT(borrowed.r11));
    EMIT(code, 0xff); /* jmp */
    emit_slot_operand(code, 4, SLOT(target));
}

uint32_t translate_entry(CodeBuffer *code, uint64_t address, uint32_t block_offset,
                         uint32_t next_offset, uint64_t asking_sp)
{
    uint32_t start = code->offset;
    emit_landmark(code, BETWEEN_BLOCKS, 0);
    emit_load(code, RAX, SLOT(target));
    emit_constant(code, RCX, -address);
    EMIT(code, 0x48, 0x8d, 0x0c, 0x08); /* lea (%rax,%rcx), %rcx */
    emit_jump_unless_rcx_is_zero(code, next_offset);
    if (asking_sp) {
        emit_constant(code, RCX, -asking_sp);
        EMIT(code, 0x48, 0x8d, 0x0c, 0x0c);    /* lea (%rsp,%rcx), %rcx */
        EMIT(code, 0xe3, 2, 0xeb, JUMP_BYTES); /* jrcxz to the next jump, or else over it */
        emit_jump(code, code->ask_offset);
    }
    emit_load(code, RAX, SLOT(borrowed.rax));
    emit_load(code, RCX, SLOT(borrowed.rcx));
    emit_jump(code, block_offset);
    return start;
}

void translate_link(CodeBuffer *code, uint32_t jump_offset, uint32_t to_offset)
{
    emit_jump(&(CodeBuffer){.memory = code->memory, .offset = jump_offset}, to_offset);
}
