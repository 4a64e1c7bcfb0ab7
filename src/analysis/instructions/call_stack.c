#include "analysis/instructions/call_stack.h"

#include "analysis/query/id_map.h"

#define FRAME_LIMIT (1 << 20)
#define DEPTH_LIMIT 256
#define NODE_LIMIT 200000

/* A stack pointer that is further than this above a frame is on another stack. */
#define STACK_BYTES (16 << 20)

static TraceNode *add_node(TraceProfile *profile, TraceNode *parent, int64_t function_id)
{
    TraceNode *node = g_new(TraceNode, 1);
    *node = (TraceNode){.number = (int)profile->nodes->len,
                        .depth = parent ? parent->depth + 1 : 0,
                        .parent = parent,
                        .function_id = function_id};
    g_ptr_array_add(profile->nodes, node);
    return node;
}

void trace_stack_init(TraceStack *stack, TraceProfile *profile)
{
    TraceNode *root = add_node(profile, NULL, -1);
    TraceFrame *frames = g_new(TraceFrame, FRAME_LIMIT);
    frames[0] = (TraceFrame){.node = root, .caller = root};
    *stack = (TraceStack){profile, id_map_new(NULL), frames, frames, -1};
}

void trace_stack_clear(TraceStack *stack)
{
    g_hash_table_unref(stack->children);
    g_free(stack->frames);
}

/* A function that calls itself stays in its node. Past the limits, new paths start at the root. */
static TraceNode *child_of(TraceStack *stack, TraceNode *parent, int64_t function_id)
{
    TraceProfile *profile = stack->profile;
    if (parent->function_id == function_id)
        return parent;
    if (parent->last_child && parent->last_child->function_id == function_id)
        return parent->last_child;
    void *key = id_key(parent->number, function_id);
    TraceNode *child = g_hash_table_lookup(stack->children, key);
    if (!child && parent->parent &&
        (parent->depth == DEPTH_LIMIT || profile->nodes->len >= NODE_LIMIT)) {
        profile->tree_is_cut = true;
        return child_of(stack, profile->nodes->pdata[0], function_id);
    }
    if (!child)
        g_hash_table_insert(stack->children, key, child = add_node(profile, parent, function_id));
    return parent->last_child = child;
}

/* Goes on in the top frame where it left off. */
static void resume(TraceStack *stack)
{
    const TraceFrame *top = stack->top;
    stack->function_id = top->first || top->node != top->caller ? top->node->function_id : -1;
}

/* Whether the top frame is a signal's, and has got as far as the code that ends it. */
static bool is_leaving_signal(const TraceStack *stack)
{
    return stack->top->kind == FRAME_AFTER_HANDLER && stack->top->first;
}

void trace_stack_enter(TraceStack *stack, int64_t function_id, bool is_stub)
{
    if (G_UNLIKELY(is_leaving_signal(stack))) {
        while (stack->top->kind == FRAME_AFTER_HANDLER)
            stack->top--;
        resume(stack);
        if (stack->function_id == function_id)
            return;
    }
    TraceFrame *frame = stack->top;
    bool comes_back = frame->first && frame->first->function_id == function_id;
    frame->node = child_of(stack, frame->first ? frame->first : frame->caller, function_id);
    frame->node->calls += !comes_back;
    if (!frame->first && !is_stub)
        frame->first = frame->node;
    stack->function_id = function_id;
}

static void open_frame(TraceStack *stack, FrameKind kind, uint64_t sp)
{
    /* A signal may follow another with no instruction between them. */
    if (kind == FRAME_HANDLER && is_leaving_signal(stack) && sp >= stack->top->sp)
        stack->top--;
    if (stack->top == stack->frames + FRAME_LIMIT - 1)
        return;
    TraceNode *caller = stack->top->node;
    *++stack->top = (TraceFrame){.sp = sp, .node = caller, .caller = caller, .kind = kind};
}

/* Closes the frame whose return address was at `slot`, and all that were opened after it: a switch
 * of stacks comes back this way. Returns whether there is one. */
static bool return_through(TraceStack *stack, uint64_t slot)
{
    TraceFrame *frame = stack->top;
    while (frame > stack->frames && frame->sp != slot && stack->top - frame < DEPTH_LIMIT)
        frame--;
    if (frame == stack->frames || frame->sp != slot)
        return false;
    stack->top = frame - 1;
    /* A handler returns to code that calls sigreturn, and not yet to what it interrupted. */
    if (frame->kind == FRAME_HANDLER)
        open_frame(stack, FRAME_AFTER_HANDLER, slot);
    return true;
}

/* Closes the frames whose return addresses lie below `sp`. Returns whether there were any. */
static bool unwind(TraceStack *stack, uint64_t sp)
{
    const TraceFrame *top = stack->top;
    while (stack->top > stack->frames && sp - stack->top->sp - 1 < STACK_BYTES)
        stack->top--;
    return stack->top != top;
}

void trace_stack_exit(TraceStack *stack, BlockExit exit, uint64_t sp)
{
    if (exit == EXIT_CALL || exit == EXIT_SIGNAL) {
        open_frame(stack, exit == EXIT_CALL ? FRAME_CALL : FRAME_HANDLER, sp);
    } else if (exit == EXIT_INDIRECT_JUMP && stack->top->sp - sp < STACK_BYTES) {
        return;
    } else if (!return_through(stack, sp - sizeof sp)) {
        if (!unwind(stack, sp) && exit != EXIT_RETURN)
            return;
        if (exit == EXIT_RETURN && stack->top == stack->frames)
            stack->top->first = NULL; /* out of the function in which the trace began */
    }
    resume(stack);
}
