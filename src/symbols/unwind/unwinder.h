/* Unwinds copied user stacks from .eh_frame rules; needs no frame pointers. */
#pragma once

#include "symbols/binary/address_space.h"
#include "symbols/names/own_code.h"
#include "symbols/unwind/state.h"

#define UNWIND_DEPTH_LIMIT 8192

/* Stands for any place in the recorder's own code. */
#define OWN_CODE_ADDRESS UINT64_MAX

/* Returns the caller's id, not 0, for a place in code. `address` is a link-time one, or with no
 * binary one of the process or OWN_CODE_ADDRESS. The unwinder remembers the answer along with the
 * rule. */
typedef int64_t FrameIdentifier(const Binary *binary, uint64_t address, void *context);

typedef struct StackCopy {
    const AddressSpace *space; /* with its files open */
    const uint64_t *registers; /* REGISTER_COUNT of them */
    MemoryCopy stack;
    MemoryCopy
        interrupted;   /* the thread's usual stack, if `stack` is an alternate one; or Go's other */
    void *context;     /* for the FrameIdentifier */
    OwnCode *own_code; /* or NULL */
    bool is_32_bit;
    struct GoStacks go;
    const uint64_t
        *chain; /* the pc, and the return addresses that frame pointers lead to; or NULL */
    size_t chain_length;
} StackCopy;

typedef struct CallStack {
    size_t depth;
    bool ran_out; /* it goes on past the copy, or past the depth limit */
    bool has_go;
    uint64_t top; /* the end of the part of the stack that was needed; 0 for a borrowed thread */
    uint64_t *frame_ends; /* if the caller sets it, gets where each frame ends on the stack */
    uint64_t *frame_pcs;  /* the same for each frame's address, as the stack has it */
    int64_t frame_ids[UNWIND_DEPTH_LIMIT];
} CallStack;

typedef struct Unwinder Unwinder;

/* Every binary that it meets must outlive it. */
Unwinder *unwinder_new(FrameIdentifier *identify);
void unwinder_free(Unwinder *unwinder);

/* Has it look for rules in separate debug files too. `symbol_paths` may be NULL. */
void unwinder_use_debug_files(Unwinder *unwinder, char **symbol_paths);

/* Fills `stack`, innermost frame first. Returns true if it reached the thread's or fiber's root. */
bool unwinder_walk(Unwinder *unwinder, const StackCopy *copy, CallStack *stack);
