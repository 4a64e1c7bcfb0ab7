/* Follows the calls of a trace, and grows its tree.
 *
 * Frames are told apart by the stack pointer, so exceptions and long jumps need nothing special.
 * A function that is jumped to counts as called by the one that opened the frame. */
#pragma once

#include "analysis/instructions/profile.h"

typedef enum FrameKind {
    FRAME_CALL,
    FRAME_HANDLER,
    FRAME_AFTER_HANDLER /* until sigreturn */
} FrameKind;

typedef struct TraceFrame {
    FrameKind kind;
    uint64_t sp;      /* at its return address */
    TraceNode *first; /* NULL until a function runs in it that is more than a stub */
    TraceNode *node;  /* the caller's until any runs */
    TraceNode *caller;
} TraceFrame;

typedef struct TraceStack {
    TraceProfile *profile;
    GHashTable *children;
    TraceFrame *frames;
    TraceFrame *top;
    int64_t function_id; /* of the top frame's node; -1 if the next block opens a call */
} TraceStack;

void trace_stack_init(TraceStack *stack, TraceProfile *profile);
void trace_stack_clear(TraceStack *stack);

/* Before a block whose function is not `stack->function_id`. */
void trace_stack_enter(TraceStack *stack, int64_t function_id, bool is_stub);

/* After a block whose exit is EXIT_CALL or later. */
void trace_stack_exit(TraceStack *stack, BlockExit exit, uint64_t sp);
