#include "symbols/unwind/guess.h"

/* Lazy binding pushes two words above the return address, and no code without rules and without a
 * frame pointer is trusted to have pushed more. */
#define SEARCHED_SLOT_COUNT 3

/* A direct call to at most this far before the pc is taken to have called the pc's function. */
#define SMALL_FUNCTION_BYTES 256

/* A frame pointer further than this above the stack pointer is some other value. */
#define FRAME_LIMIT_BYTES (8 << 20)

bool unwind_read_code(const AddressSpace *space, uint64_t address, CodeWindow *code)
{
    const Mapping *mapping = address_space_find(space, address);
    return mapping && mapping->binary &&
           binary_read_code(mapping->binary, mapping_link_address(mapping, address), code);
}

/* Reads the code that the word in a slot above the stack pointer points at. */
static bool read_slot(const AddressSpace *space, const UnwindState *state, int slot,
                      uint64_t *address, CodeWindow *code)
{
    if (!unwind_state_peek(
            state, state->registers[REGISTER_STACK] + slot * unwind_word_bytes(state), address))
        return false;
    *address = redirects_follow(space->redirects, *address, true).pc;
    return unwind_read_code(space, *address, code);
}

static StepResult return_through(UnwindState *state, uint64_t slot_address)
{
    if (!unwind_state_read(state, slot_address, &state->registers[REGISTER_PC]))
        return STEP_FAILED;
    state->registers[REGISTER_STACK] = slot_address + unwind_word_bytes(state);
    return STEP_GUESSED;
}

StepResult unwind_guess_stub(const AddressSpace *space, UnwindState *state)
{
    for (int slot = 0; slot < SEARCHED_SLOT_COUNT; slot++) {
        uint64_t address = 0;
        CodeWindow code;
        if (read_slot(space, state, slot, &address, &code) && code_follows_call(&code))
            return return_through(state, state->registers[REGISTER_STACK] +
                                             slot * unwind_word_bytes(state));
        /* This may be the return address, into a file that cannot be read. */
        const Mapping *mapping = address_space_find(space, address);
        if (mapping && mapping->binary && mapping->binary->fd < 0)
            break;
    }
    return STEP_FAILED;
}

StepResult unwind_guess_caller(const AddressSpace *space, UnwindState *state)
{
    uint64_t frame = state->registers[REGISTER_FRAME];
    uint64_t return_address;
    if (frame - state->registers[REGISTER_STACK] > FRAME_LIMIT_BYTES ||
        frame % unwind_word_bytes(state) ||
        !unwind_state_read(state, frame + unwind_word_bytes(state), &return_address) ||
        !address_space_find(space, return_address))
        return STEP_FAILED;
    unwind_state_peek(state, frame, &state->registers[REGISTER_FRAME]);
    return return_through(state, frame + unwind_word_bytes(state));
}

/* The frame pointer leads to a copy of the caller's frame pointer, with a return address that is
 * not the caller's. The true pair lies further up, at the end of the frame that was taken over. */
StepResult unwind_guess_replaced(const AddressSpace *space, UnwindState *state)
{
    uint64_t frame = state->registers[REGISTER_FRAME], outer = 0, word, return_address;
    unwind_state_peek(state, frame, &outer);
    for (frame += 2 * WORD_BYTES; frame < outer && unwind_state_peek(state, frame, &word);
         frame += WORD_BYTES) {
        if (word == outer && unwind_state_peek(state, frame + WORD_BYTES, &return_address) &&
            address_space_find(space, return_address)) {
            state->registers[REGISTER_FRAME] = frame;
            break;
        }
    }
    return unwind_guess_caller(space, state);
}

/* Stale return addresses litter a stack, so one counts only if its call can have led here. */
static bool slot_called_leaf(const AddressSpace *space, const UnwindState *state, int slot)
{
    uint64_t address;
    CodeWindow code;
    if (!read_slot(space, state, slot, &address, &code))
        return false;
    uint64_t pc = state->registers[REGISTER_PC];
    int64_t distance;
    if (code_follows_direct_call(&code, &distance) &&
        pc - (address + distance) < SMALL_FUNCTION_BYTES)
        return true;
    const Mapping *mapping = address_space_find(space, pc);
    return !(mapping && mapping->binary) && code_follows_indirect_call(&code);
}

StepResult unwind_guess_leaf(const AddressSpace *space, UnwindState *state)
{
    const uint64_t *registers = state->registers;
    uint64_t first_word;
    bool pushed_frame_pointer = unwind_state_peek(state, registers[REGISTER_STACK], &first_word) &&
                                first_word == registers[REGISTER_FRAME];
    int slot = pushed_frame_pointer ? 1 : 0;
    if (slot_called_leaf(space, state, slot))
        return return_through(state, registers[REGISTER_STACK] + slot * unwind_word_bytes(state));

    /* libc leaves the instructions after clone without rules, since two threads run them. */
    CodeWindow code;
    if (registers[REGISTER_RESULT] == 0 && unwind_read_code(space, registers[REGISTER_PC], &code) &&
        code_follows_system_call(&code))
        return STEP_ROOT;

    StepResult result = unwind_guess_caller(space, state);
    return result != STEP_FAILED || state->ran_out ? result : unwind_guess_stub(space, state);
}
