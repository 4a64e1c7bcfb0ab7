/* Walks the frames of Lua 5.1 and 5.4. The numbers are offsets in the structs of their lstate.h and
 * lobject.h. A protected call leaves a jmp_buf on the native stack, with the lua_State beside it.
 */
#pragma once

#include "kernel/bpf/script_walk.h"

#define LUA_TYPE 8 /* of any object, and of a value */
#define LUA_TYPE_THREAD 8
#define LUA_STATE_BYTES 176
#define LUA_STRING_DATA 24
#define LUA_HANDLER_LIMIT_BYTES 128 /* from a protected call's stack pointer to its lua_longjmp */
#define LUA_HANDLER_STATUS (8 + JUMP_BUFFER_BYTES) /* 0 until an error ends the call */
#define LUA_SPILLED_WORDS 8
#define LUA_5_1_CALL_BYTES 40
#define LUA_5_1_TAIL_CALLS 36
#define LUA_5_1_ITERATOR_BYTES 48 /* from a loop's iterator to the copy that is called */
#define LUA_5_1_OP_CALL 28
#define LUA_5_4_CALL_BYTES 64
#define LUA_5_4_CALL_STATUS 62
#define LUA_5_4_IN_C 2
#define LUA_5_4_FRESH 4 /* the call has its own luaV_execute */

/* A state that runs points back at its innermost lua_longjmp, `handler`. */
__noinline int lua_try_state(__u64 state, __u64 handler)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk || !is_pointer(state) ||
        !read_object(walk, WINDOW_OTHER, walk->object, LUA_STATE_BYTES, state) ||
        FIELD(__u8, walk->object, LUA_TYPE) != LUA_TYPE_THREAD)
        return false;
    if (walk->runtimes >> SCRIPT_LUA_5_1 & 1 && FIELD(__u64, walk->object, 168) == handler) {
        walk->runtime = SCRIPT_LUA_5_1;
        walk->frame = FIELD(__u64, walk->object, 40);
        walk->last_frame = FIELD(__u64, walk->object, 80);
    } else if (walk->runtimes >> SCRIPT_LUA_5_4 & 1 &&
               (FIELD(__u64, walk->object, 88) == handler ||
                FIELD(__u64, walk->object, 80) == handler)) {
        walk->runtime = SCRIPT_LUA_5_4;
        walk->frame = FIELD(__u64, walk->object, 32);
    } else {
        return false;
    }
    walk->native_frame = handler;
    walk->scan_address = handler + LUA_HANDLER_LIMIT_BYTES;
    walk->pc = 0;
    return true;
}

/* A word of the native stack. It is often among those being scanned. */
static __always_inline __u64 lua_stack_word(struct ScriptWalk *walk, __u64 address)
{
    __u64 offset = address - walk->scanned_address;
    if (offset >= walk->scanned_bytes)
        return peek_in(walk, WINDOW_VALUES, address);
    OPAQUE(offset);
    return FIELD(__u64, walk->scanned, offset % SCAN_BYTES);
}

/* `offset` is that of a word in `scanned` which may be the stack pointer of a jmp_buf.
 * A lua_longjmp starts with the address of the next outer one of its state, which has been walked
 * by the time that the scan comes there. */
__noinline int lua_try_handler(__u64 offset)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk || offset >= SCAN_BYTES || offset >= walk->scanned_bytes)
        return false;
    __u64 handler = walk->scanned_address + offset - JUMP_BUFFER_STACK_OFFSET - 8;
    __u64 stack_pointer =
        unscramble_pointer(FIELD(__u64, walk->scanned, offset), walk->pointer_guard);
    if (handler - stack_pointer >= LUA_HANDLER_LIMIT_BYTES || stack_pointer < walk->registers.sp)
        return false;
    __u64 outer = lua_stack_word(walk, handler);
    if (handler == walk->outer_handler) {
        walk->outer_handler = outer;
        return false;
    }
    /* glibc has jmp_bufs of its own, one on every stack, and the words beside them lead nowhere. */
    if ((outer && !is_pointer(outer)) || (__u32)lua_stack_word(walk, handler + LUA_HANDLER_STATUS))
        return false;
    for (int i = 0; i < LUA_SPILLED_WORDS; i++) {
        __u64 slot = (walk->state_slot + i) % LUA_SPILLED_WORDS;
        __u64 state = lua_stack_word(walk, stack_pointer + slot * 8);
        if (lua_try_state(state, handler)) {
            walk->state_slot = slot;
            walk->outer_handler = outer;
            return true;
        }
    }
    return false;
}

/* Returns false unless the prototype holds `pc`. The innermost call has not stored its current pc,
 * and `walk->pc` is 0 for that one alone. */
__noinline int lua_add_frame(__u64 prototype, __u64 pc)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk || !is_pointer(prototype) ||
        !read_object(walk, WINDOW_FUNCTIONS, walk->function, 120, prototype))
        return false;
    const __u64 *fields = walk->function;
    bool is_5_1 = walk->runtime == SCRIPT_LUA_5_1;
    __u64 offset = pc - (is_5_1 ? fields[3] : fields[8]);
    __u64 length = is_5_1 ? FIELD(__u32, fields, 80) : FIELD(__u32, fields, 24);
    if (FIELD(__u8, fields, LUA_TYPE) != (is_5_1 ? 9 : 10) || offset > length * 4)
        return false;
    __u64 source = is_5_1 ? fields[8] : fields[14];
    __u32 first_line = is_5_1 ? FIELD(__u32, fields, 96) : FIELD(__u32, fields, 44);
    __u64 key = mix(mix(prototype, length << 32 | first_line),
                    source ? file_key(walk, source + LUA_STRING_DATA) : 0);
    if (!add_frame(walk, key, walk->pc ? offset / 4 - 1 : SCRIPT_NO_POSITION))
        return true;
    walk->copy.first_line = first_line;
    walk->copy.last_line = is_5_1 ? FIELD(__s32, fields, 100) : FIELD(__s32, fields, 48);
    __u64 header = source ? peek(walk, source + LUA_TYPE) : 0;
    bool is_short = !is_5_1 && (header & 0xff) == 4;
    if (source)
        set_piece(walk, SCRIPT_FILE, source + LUA_STRING_DATA,
                  is_short ? header >> 24 & 0xff : peek(walk, source + 16));
    if (is_5_1) {
        set_piece(walk, SCRIPT_LINES, fields[5], FIELD(__u32, fields, 84) * 4ULL);
    } else {
        set_piece(walk, SCRIPT_LINES, fields[11], FIELD(__u32, fields, 28));
        set_piece(walk, SCRIPT_ABSOLUTE_LINES, fields[12], FIELD(__u32, fields, 40) * 8ULL);
    }
    script_add_function();
    return true;
}

/* The innermost call may be returning, with its results already in the place of its function. */
static __always_inline int lua_end_step(struct ScriptWalk *walk, bool is_sound)
{
    bool is_innermost = !walk->pc;
    walk->pc = true;
    return is_sound || is_innermost ? WALK_LUA : end_frames(walk, walk->native_frame, SCRIPT_CUT);
}

__noinline int lua_5_4_step(void)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk)
        return WALK_DONE;
    if (!walk->frame ||
        !read_object(walk, WINDOW_CALLS, walk->object, LUA_5_4_CALL_BYTES, walk->frame))
        return end_frames(walk, walk->native_frame, walk->frame ? SCRIPT_CUT : 0);
    walk->frame = walk->object[2];
    __u16 status = FIELD(__u16, walk->object, LUA_5_4_CALL_STATUS);
    if (status & LUA_5_4_IN_C)
        return lua_end_step(walk, true);
    bool is_sound =
        read_object(walk, WINDOW_VALUES, walk->text, 16, walk->object[0]) &&
        (__u8)walk->text[1] == 0x46 &&
        lua_add_frame(peek_in(walk, WINDOW_CLOSURES, walk->text[0] + 24), walk->object[4]);
    if (status & LUA_5_4_FRESH)
        script_add_anchor(walk->native_frame);
    return lua_end_step(walk, is_sound);
}

/* The calls are an array, which starts at `last_frame`. */
__noinline int lua_5_1_step(void)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk)
        return WALK_DONE;
    __u64 innermost_pc = FIELD(__u64, walk->object, 48);
    if (walk->frame <= walk->last_frame ||
        !read_object(walk, WINDOW_CALLS, walk->object, LUA_5_1_CALL_BYTES, walk->frame))
        return end_frames(walk, walk->native_frame,
                          walk->frame == walk->last_frame ? 0 : SCRIPT_CUT);
    walk->frame -= LUA_5_1_CALL_BYTES;
    __u64 slot = walk->object[1];
    if (!read_object(walk, WINDOW_VALUES, walk->text, 16, slot) || (__u32)walk->text[1] != 6)
        return lua_end_step(walk, false);
    __u64 closure = walk->text[0];
    if (!read_object(walk, WINDOW_CLOSURES, walk->text, 40, closure))
        return lua_end_step(walk, false);
    __u64 prototype = walk->text[4], pc = walk->pc ? walk->object[3] : innermost_pc;
    bool is_in_c = FIELD(__u8, walk->text, 10);
    /* Whatever was not called by a call instruction has its own luaV_execute. That is a metamethod,
     * whose slot is above its caller's top, or the iterator of a for loop, which is a copy of an
     * earlier slot until it makes a tail call. Only for those is the instruction read. */
    if (is_in_c || (walk->has_open_frames && walk->callee_slot >= walk->object[2] &&
                    (peek_in(walk, WINDOW_BYTECODE, pc - 8) >> 32 & 0x3e) != LUA_5_1_OP_CALL))
        script_add_anchor(walk->native_frame);
    bool may_iterate =
        !is_in_c && (FIELD(__u32, walk->object, LUA_5_1_TAIL_CALLS) ||
                     peek_in(walk, WINDOW_VALUES, slot - LUA_5_1_ITERATOR_BYTES) == closure);
    walk->callee_slot = may_iterate ? ~0ULL : slot;
    return lua_end_step(walk, is_in_c || lua_add_frame(prototype, pc));
}
