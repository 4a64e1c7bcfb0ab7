/* Walks the frames of LuaJIT 2.1 with 64-bit references. The numbers are offsets in the structs of
 * its lj_obj.h. A frame is known by its base, below which lie its link and its function. */
#pragma once

#include "kernel/bpf/script_walk.h"

#define LUAJIT_TYPE 9 /* of any object */
#define LUAJIT_TYPE_THREAD 6
#define LUAJIT_TYPE_PROTOTYPE 7
#define LUAJIT_TAG_FUNCTION (-9)
#define LUAJIT_TAG_SHIFT 47
#define LUAJIT_STATE_BYTES 96
#define LUAJIT_STATE_GLOBAL 16
#define LUAJIT_STATE_BASE 32
#define LUAJIT_STATE_STACK_END 48
#define LUAJIT_STATE_STACK 56
#define LUAJIT_STATE_NATIVE_FRAME 80
#define LUAJIT_GLOBAL_ACTIVITY 184
#define LUAJIT_GLOBAL_MAIN_STATE 192
#define LUAJIT_GLOBAL_TRACE_BASE 376
#define LUAJIT_INTERPRETING (-1)
#define LUAJIT_FUNCTION_KIND 10 /* 0 for one in Lua */
#define LUAJIT_FUNCTION_CODE 32
#define LUAJIT_PROTOTYPE_BYTES 104 /* the bytecode follows */
#define LUAJIT_PROTOTYPE_LENGTH 12
#define LUAJIT_PROTOTYPE_SOURCE 64
#define LUAJIT_PROTOTYPE_FIRST_LINE 72
#define LUAJIT_PROTOTYPE_LINE_COUNT 76
#define LUAJIT_PROTOTYPE_LINES 80
#define LUAJIT_STRING_HASH 16 /* the length is the upper half of that word */
#define LUAJIT_STRING_DATA 24
#define LUAJIT_PUSHED_WORDS 7

enum LuajitLink {
    LUAJIT_FROM_LUA,
    LUAJIT_FROM_C,
    LUAJIT_FROM_CONTINUATION,
    LUAJIT_FROM_VARARGS
};

enum LuajitFrame {
    LUAJIT_NO_FRAME,
    LUAJIT_BUILT_IN,
    LUAJIT_IN_LUA,
    LUAJIT_AT_PC /* in Lua, and the function holds the pc */
};

/* Tells what has its frame at `base` of the state in `object`. Leaves a prototype in `function`,
 * its address in `text[0]`, and the frame's link in `text[1]`. */
__noinline int luajit_read_frame(__u64 base, __u64 pc)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk || base % 8 || base < FIELD(__u64, walk->object, LUAJIT_STATE_STACK) + 32 ||
        base > FIELD(__u64, walk->object, LUAJIT_STATE_STACK_END) + 64 ||
        !read_object(walk, WINDOW_VALUES, walk->text, 16, base - 16) ||
        (__s64)walk->text[0] >> LUAJIT_TAG_SHIFT != LUAJIT_TAG_FUNCTION ||
        !read_object(walk, WINDOW_CLOSURES, walk->function, 40,
                     walk->text[0] & ((1ULL << LUAJIT_TAG_SHIFT) - 1)))
        return LUAJIT_NO_FRAME;
    if (FIELD(__u8, walk->function, LUAJIT_FUNCTION_KIND))
        return LUAJIT_BUILT_IN;
    __u64 code = walk->text[0] = FIELD(__u64, walk->function, LUAJIT_FUNCTION_CODE);
    if (!read_object(walk, WINDOW_FUNCTIONS, walk->function, LUAJIT_PROTOTYPE_BYTES,
                     code - LUAJIT_PROTOTYPE_BYTES) ||
        FIELD(__u8, walk->function, LUAJIT_TYPE) != LUAJIT_TYPE_PROTOTYPE)
        return LUAJIT_NO_FRAME;
    return pc - code <= FIELD(__u32, walk->function, LUAJIT_PROTOTYPE_LENGTH) * 4ULL
               ? LUAJIT_AT_PC
               : LUAJIT_IN_LUA;
}

/* The call before `pc` says how far below `base` its own frame is. It follows its prototype. */
static __always_inline __u64 luajit_caller_base(struct ScriptWalk *walk, __u64 base, __u64 pc)
{
    return base - 16 - (peek_in(walk, WINDOW_FUNCTIONS, pc - 8) >> 40 & 0xff) * 8;
}

/* Takes a value that the interpreter may have kept across the call of a helper. */
__noinline int luajit_try_saved(__u64 value, __u64 state)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk || value == state)
        return true;
    if (!luajit_read_frame(value, 0))
        return false;
    walk->frame = value;
    walk->pc = walk->registers.LUAJIT_PC_REGISTER;
    return true;
}

/* The interpreter has the base in a register, and stores it in the state only for some helpers. */
__noinline int luajit_find_base(void)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk)
        return false;
    __u64 state = walk->state;
    __u64 base = walk->registers.LUAJIT_BASE_REGISTER, pc = walk->registers.LUAJIT_PC_REGISTER;
    if (walk->registers.sp == walk->native_frame) {
        /* In the midst of a call or a return, the pc is the caller's and the base the callee's. */
        int kind = luajit_read_frame(base, pc);
        if (kind != LUAJIT_AT_PC && is_pointer(pc & ~4ULL)) {
            __u64 caller = luajit_caller_base(walk, base, pc);
            if (luajit_read_frame(caller, pc) == LUAJIT_AT_PC) {
                base = caller;
                kind = LUAJIT_AT_PC;
            }
        }
        if (kind) {
            walk->frame = base;
            walk->pc = pc;
            return true;
        }
    }
    if (luajit_try_saved(walk->registers.LUAJIT_SAVED_REGISTER, state))
        return true;
    for (int i = 0; i < LUAJIT_PUSHED_WORDS; i++) {
        __u64 slot = walk->native_frame - 16 - i * 8;
        if (slot >= walk->registers.sp && luajit_try_saved(peek(walk, slot), state))
            return true;
    }
    return luajit_try_saved(base, 0);
}

/* Passes over the native frames that only catch errors, as around the compiler. */
__noinline int luajit_enter_native_frame(__u64 address)
{
    struct ScriptWalk *walk = core_walk();
    for (int i = 0; walk && i < 4; i++) {
        walk->native_frame = address &= ~3ULL;
        if (!address ||
            (__s32)peek(walk, address + offsetof(struct LuajitNativeFrame, result_count)) >= 0)
            break;
        address = peek(walk, address + offsetof(struct LuajitNativeFrame, previous));
    }
    return 0;
}

/* A state that runs points back at its innermost native frame. */
__noinline int luajit_try_state(__u64 state, __u64 address, __u64 saved_pc)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk || address < walk->registers.sp ||
        !read_object(walk, WINDOW_OTHER, walk->object, LUAJIT_STATE_BYTES, state) ||
        FIELD(__u8, walk->object, LUAJIT_TYPE) != LUAJIT_TYPE_THREAD ||
        (FIELD(__u64, walk->object, LUAJIT_STATE_NATIVE_FRAME) & ~3ULL) != address)
        return WALK_SCAN;
    __u64 global = FIELD(__u64, walk->object, LUAJIT_STATE_GLOBAL);
    if (peek(walk, global + LUAJIT_GLOBAL_MAIN_STATE) != global - LUAJIT_STATE_BYTES)
        return end_frames(walk, 0, SCRIPT_UNKNOWN_LAYOUT);
    __u64 trace_base = peek(walk, global + LUAJIT_GLOBAL_TRACE_BASE);
    __s32 activity = peek(walk, global + LUAJIT_GLOBAL_ACTIVITY);
    walk->runtime = SCRIPT_LUAJIT;
    walk->scan_address = address + sizeof(struct LuajitNativeFrame);
    walk->frame = FIELD(__u64, walk->object, LUAJIT_STATE_BASE);
    walk->pc = saved_pc;
    walk->last_frame = 0;
    luajit_enter_native_frame(address);
    if (walk->state_count++ || walk->native_frame != address)
        return WALK_LUAJIT;
    if (trace_base) {
        walk->frame = trace_base;
        walk->pc = 0;
    } else if (activity == LUAJIT_INTERPRETING) {
        walk->state = state;
        return WALK_LUAJIT_BASE;
    }
    return WALK_LUAJIT;
}

/* A test that most of a stack fails, and that is cheap enough for all of it. */
static __always_inline bool luajit_may_be_frame(const struct LuajitNativeFrame *frame)
{
    return (__u32)(frame->result_count + (1 << 23)) < (1 << 23) + 256 && is_pointer(frame->state);
}

/* Rules out what it can before it follows a pointer. `offset` is the frame's place in `scanned`.
 * The saved pc need not be aligned: a built-in function that pcall called saves its link there. */
__noinline int luajit_try_frame(__u64 offset)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk || offset >= SCAN_BYTES || offset >= walk->scanned_bytes)
        return WALK_SCAN;
    __u64 address = walk->scanned_address + offset;
    const struct LuajitNativeFrame *frame = (void *)walk->scanned + offset;
    __u64 stack_bytes = walk->scan_end - walk->registers.sp;
    bool is_likely = frame->return_address >= LEAST_ADDRESS &&
                     (__u32)(frame->error_function + 1) < 1 << 23 && !(frame->pc >> 47) &&
                     (!frame->previous || frame->previous - address < THREAD_STACK_LIMIT_BYTES) &&
                     !(frame->return_address >> 47);
    if (!is_likely ||
        (walk->stack_top && (frame->state - walk->registers.sp < stack_bytes ||
                             frame->return_address - walk->registers.sp < stack_bytes)))
        return WALK_SCAN;
    return luajit_try_state(frame->state, address, frame->pc);
}

static __always_inline int luajit_add_frame(struct ScriptWalk *walk, __u32 position)
{
    /* Some functions of the standard library are bytecode without a source. */
    if (FIELD(__s32, walk->function, LUAJIT_PROTOTYPE_FIRST_LINE) < 0)
        return 0;
    __u64 source = FIELD(__u64, walk->function, LUAJIT_PROTOTYPE_SOURCE);
    __u64 length = FIELD(__u32, walk->function, LUAJIT_PROTOTYPE_LENGTH);
    __u64 key =
        mix(mix(walk->text[0], length), FIELD(__u64, walk->function, LUAJIT_PROTOTYPE_FIRST_LINE));
    if (!add_frame(walk, mix(key, file_key(walk, source + LUAJIT_STRING_DATA)), position))
        return 0;
    __u32 line_count = FIELD(__u32, walk->function, LUAJIT_PROTOTYPE_LINE_COUNT);
    walk->copy.first_line = FIELD(__s32, walk->function, LUAJIT_PROTOTYPE_FIRST_LINE);
    walk->copy.last_line = walk->copy.first_line + line_count;
    set_piece(walk, SCRIPT_FILE, source + LUAJIT_STRING_DATA,
              peek(walk, source + LUAJIT_STRING_HASH) >> 32);
    set_piece(walk, SCRIPT_LINES, FIELD(__u64, walk->function, LUAJIT_PROTOTYPE_LINES),
              (length - 1) * (line_count < 256     ? 1
                              : line_count < 65536 ? 2
                                                   : 4));
    return script_add_function();
}

/* `last_frame` holds the link that led to this frame, or 0 for the innermost. */
__noinline int luajit_step(void)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk)
        return WALK_DONE;
    __u64 base = walk->frame, came_by = walk->last_frame;
    if (base == FIELD(__u64, walk->object, LUAJIT_STATE_STACK) + 16)
        return end_frames(walk, walk->native_frame, 0);
    int kind = luajit_read_frame(base, walk->pc);
    if (!kind || (came_by && came_by % 4 == LUAJIT_FROM_LUA && kind != LUAJIT_AT_PC))
        return end_frames(walk, walk->native_frame, SCRIPT_CUT);
    __u64 link = walk->last_frame = walk->text[1];
    /* A function with variable arguments has two frames. */
    if (kind != LUAJIT_BUILT_IN && came_by % 8 != LUAJIT_FROM_VARARGS)
        luajit_add_frame(walk, kind == LUAJIT_AT_PC ? (walk->pc - walk->text[0]) / 4 - 1
                                                    : SCRIPT_NO_POSITION);

    if (link % 4 == LUAJIT_FROM_LUA) {
        walk->pc = link;
        walk->frame = luajit_caller_base(walk, base, link);
        return link ? WALK_LUAJIT : end_frames(walk, walk->native_frame, SCRIPT_CUT);
    }
    walk->frame = base - (link & ~7ULL);
    bool continues = link % 8 == LUAJIT_FROM_CONTINUATION;
    walk->pc = continues ? peek_in(walk, WINDOW_VALUES, base - 24) : 0;
    bool is_ffi_callback = continues && peek_in(walk, WINDOW_VALUES, base - 32) == 1;
    if (link % 4 == LUAJIT_FROM_C || is_ffi_callback) {
        script_add_anchor(walk->native_frame);
        luajit_enter_native_frame(
            peek(walk, walk->native_frame + offsetof(struct LuajitNativeFrame, previous)));
    }
    return walk->frame < base ? WALK_LUAJIT : end_frames(walk, walk->native_frame, SCRIPT_CUT);
}
