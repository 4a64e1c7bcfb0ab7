#include "symbols/unwind/frame_pointer.h"

#include "arch/instruction.h"
#include "symbols/unwind/guess.h"

/* A compiler may put a function's quick ways out before its prologue. */
#define INSTRUCTION_LIMIT 256

FrameLayout frame_layout_read(const Binary *binary, uint64_t function_address, uint64_t pc)
{
    FrameLayout layout = {.function_distance = pc - function_address};
    bool has_frame = false;
    uint64_t address = function_address;
    for (int count = 0; count < INSTRUCTION_LIMIT && address < pc; count++) {
        CodeWindow code;
        Instruction instruction;
        if (!binary_read_code(binary, address, &code) ||
            !instruction_decode(code.after, sizeof code.after, &instruction) ||
            (has_frame && instruction.flow != FLOW_NEXT))
            break;
        if (has_frame && instruction.effect == EFFECT_PUSH)
            layout.least_bytes += WORD_BYTES;
        if (has_frame && instruction.effect == EFFECT_GROWS_STACK && instruction.immediate > 0) {
            layout.least_bytes += instruction.immediate;
            /* What is pushed from here on is an argument. Large frames grow a page at a time. */
            if (instruction.immediate != PAGE_BYTES)
                break;
        }
        has_frame |= instruction.effect == EFFECT_SETS_FRAME;
        address += instruction.size_bytes;
    }
    return layout;
}

/* How well a word of the stack fits as the function's return address. */
typedef enum Fit {
    FIT_NONE,
    FIT_OTHER_CALL, /* of another function, which may have ended in a jump to this one */
    FIT_UNKNOWN_CALL,
    FIT_CALL
} Fit;

static Fit fit_of(const AddressSpace *space, uint64_t word, uint64_t function_address)
{
    uint64_t address = redirects_follow(space->redirects, word, true).pc;
    int64_t distance, unused;
    CodeWindow code, callee;
    if (!unwind_read_code(space, address, &code))
        return FIT_NONE;
    if (!code_follows_direct_call(&code, &distance) ||
        !unwind_read_code(space, address + distance, &callee))
        return code_follows_indirect_call(&code) || code_returns_from_signal(&code)
                   ? FIT_UNKNOWN_CALL
                   : FIT_NONE;
    return address + distance == function_address ? FIT_CALL
           : code_is_plt_stub(&callee, &unused)   ? FIT_UNKNOWN_CALL
                                                  : FIT_OTHER_CALL;
}

/* The return address lies just above the saved frame pointer, which is aligned to two words. Most
 * frames are as large as their prologue says. In the others the return address is searched for,
 * among stale ones that earlier calls left. */
bool frame_pointer_recover(const AddressSpace *space, const FrameLayout *layout, UnwindState *state)
{
    uint64_t function_address = state->registers[REGISTER_PC] - layout->function_distance;
    uint64_t first = state->registers[REGISTER_STACK] + layout->least_bytes;
    first += -first % (2 * WORD_BYTES);
    uint64_t best = 0, word;
    for (uint64_t frame = first; unwind_state_peek(state, frame + WORD_BYTES, &word);
         frame += 2 * WORD_BYTES) {
        Fit fit = fit_of(space, word, function_address);
        if (fit == FIT_CALL || (fit == FIT_UNKNOWN_CALL && frame == first)) {
            best = frame;
            break;
        }
        if (!best && (fit == FIT_UNKNOWN_CALL || (fit == FIT_OTHER_CALL && frame == first)))
            best = frame;
    }
    if (best)
        state->registers[REGISTER_FRAME] = best;
    return best;
}
