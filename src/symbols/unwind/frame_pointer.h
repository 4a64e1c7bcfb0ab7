/* Finds the frame pointer of a stack that came without one. Of a waiting thread, /proc gives only
 * the stack pointer and the pc. */
#pragma once

#include "symbols/binary/address_space.h"
#include "symbols/unwind/state.h"

/* What a function's first instructions say about its frame. */
typedef struct FrameLayout {
    uint64_t function_distance; /* from the function's start to the pc */
    uint64_t least_bytes;       /* from the stack pointer to the frame pointer; alloca adds more */
} FrameLayout;

/* Both addresses are link-time ones, and the function has set its frame pointer by `pc`. */
FrameLayout frame_layout_read(const Binary *binary, uint64_t function_address, uint64_t pc);

/* Sets the frame pointer of the frame that `state` is in. False if the copy has no such frame. */
bool frame_pointer_recover(const AddressSpace *space, const FrameLayout *layout,
                           UnwindState *state);
