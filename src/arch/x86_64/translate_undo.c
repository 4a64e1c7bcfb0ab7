/* Takes a thread from anywhere in translated code back to the original. */
#include "arch/x86_64/emit.h"

static unsigned long long *register_at(struct user_regs_struct *all, unsigned number)
{
    unsigned long long *const places[GENERAL_REGISTER_COUNT] = {
        &all->rax, &all->rcx, &all->rdx, &all->rbx, &all->rsp, &all->rbp, &all->rsi, &all->rdi,
        &all->r8,  &all->r9,  &all->r10, &all->r11, &all->r12, &all->r13, &all->r14, &all->r15};
    return places[number];
}

/* A string instruction that has moved its pointers counts as run, and runs again for the rest. */
static bool finish_string(const Translation *translation, TracerSlots *slots,
                          struct user_regs_struct *registers)
{
    unsigned count = translation->string_register_count;
    uint64_t *ends = &slots->values[translation->row.value_count - count + 1];
    for (unsigned i = 0; i < count; i++)
        ends[i] = *register_at(registers, translation->string_registers[i]);
    return ends[0] != ends[-(int)count];
}

unsigned translate_undo(const Landmark *landmark, const Translation *translation,
                        TracerSlots *slots, ThreadRegisters *thread)
{
    struct user_regs_struct *registers = &thread->native;
    unsigned flags = landmark->flags;
    if (flags & SAVED_RAX)
        registers->rax = slots->borrowed.rax;
    if (flags & SAVED_RCX)
        registers->rcx = slots->borrowed.rcx;
    if (flags & SAVED_TO_ASK) {
        registers->r11 = slots->borrowed.r11;
        registers->rdi = slots->borrowed.rdi;
        registers->rsi = slots->borrowed.rsi;
    }
    if (flags & SAVED_SPARE)
        *register_at(registers, landmark->spare_register) = slots->borrowed.spare;
    registers->rip = flags & GOING_TO_TARGET ? slots->target : landmark->pc;
    if (flags & IN_STRING && finish_string(translation, slots, registers))
        return translation->row.instruction_count;
    return landmark->done;
}

void translate_undo_stub(const TracerFrame *frame, uint64_t frame_address, ThreadRegisters *thread)
{
    struct user_regs_struct *registers = &thread->native;
    uint64_t sp = frame_address + offsetof(TracerFrame, return_address);
    const uint64_t values[GENERAL_REGISTER_COUNT] = {
        frame->result, frame->rcx,       frame->rdx, frame->rbx, sp,         frame->rbp,
        frame->rsi,    frame->argument1, frame->r8,  frame->r9,  frame->r10, frame->r11,
        frame->r12,    frame->r13,       frame->r14, frame->r15};
    for (unsigned i = 0; i < GENERAL_REGISTER_COUNT; i++)
        *register_at(registers, i) = values[i];
    registers->eflags = frame->flags;
    registers->orig_rax = -1; /* its wait is not to be restarted */
}
