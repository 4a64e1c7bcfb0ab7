/* Walks the frames of CPython 3.11 to 3.13. The numbers are offsets in the structs of its headers.
 */
#pragma once

#include "kernel/bpf/script_walk.h"

#define PYTHON_TYPE 8
#define PYTHON_SIZE 16
#define PYTHON_BYTES_DATA 32
#define PYTHON_TYPE_BASIC_SIZE 32
#define PYTHON_STRING_STATE 32
#define PYTHON_CODE_VERSION 92 /* from 3.12; unique to a code object */
#define PYTHON_CODE_FILE 112
#define PYTHON_CODE_NAME 128
#define PYTHON_CODE_LINES 136
#define PYTHON_FRAME_BYTES 72
#define PYTHON_FRAME_INSTRUCTION 56
#define PYTHON_FRAME_IS_ENTRY 68 /* in 3.11 */
#define PYTHON_FRAME_OWNER 70    /* from 3.12 */
#define PYTHON_OWNED_BY_C_STACK 3

static __always_inline __u64 by_version(const struct ScriptWalk *walk, __u64 in_11, __u64 in_12,
                                        __u64 in_13)
{
    return walk->runtime == SCRIPT_PYTHON_3_11   ? in_11
           : walk->runtime == SCRIPT_PYTHON_3_12 ? in_12
                                                 : in_13;
}

/* A PyThreadState is the value of a pthread key, and names its thread. */
__noinline int python_try_thread_state(__u64 state)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk || !is_pointer(state) ||
        peek(walk, state + by_version(walk, 152, 136, 152)) != walk->thread_pointer)
        return false;
    walk->frame = peek(walk, state + by_version(walk, 56, 56, 72));
    walk->native_frame = walk->runtime == SCRIPT_PYTHON_3_11 ? walk->frame : 0;
    if (walk->runtime != SCRIPT_PYTHON_3_13) /* that was a _PyCFrame */
        walk->frame = peek(walk, walk->frame + by_version(walk, 8, 0, 0));
    return true;
}

__noinline int python_start(void)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk ||
        !READ_USER(walk->scanned, THREAD_KEY_COUNT * 16, walk->thread_pointer + THREAD_KEYS_OFFSET))
        return WALK_SCAN;
    walk->checked_type = 0;
    for (int key = 0; key < THREAD_KEY_COUNT; key++) {
        if (walk->scanned[key * 2 + 1] && python_try_thread_state(walk->scanned[key * 2 + 1]))
            return WALK_PYTHON;
    }
    return WALK_SCAN;
}

static __always_inline void python_set_text(struct ScriptWalk *walk, enum ScriptPiece piece,
                                            __u64 string)
{
    __u64 state = peek(walk, string + PYTHON_STRING_STATE);
    __u64 width = state >> 2 & 7, is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;
    __u64 header_bytes =
        walk->runtime == SCRIPT_PYTHON_3_11 ? 72 - 24 * is_ascii : 56 - 16 * is_ascii;
    walk->copy.character_bytes[piece] = width;
    set_piece(walk, piece, string + header_bytes,
              peek(walk, string + PYTHON_SIZE) * width * is_compact);
}

static __always_inline void python_describe(struct ScriptWalk *walk)
{
    __u64 lines = FIELD(__u64, walk->function, PYTHON_CODE_LINES);
    walk->copy.first_line = walk->runtime == SCRIPT_PYTHON_3_11 ? FIELD(__s32, walk->function, 72)
                                                                : FIELD(__s32, walk->function, 68);
    python_set_text(walk, SCRIPT_NAME, FIELD(__u64, walk->function, PYTHON_CODE_NAME));
    python_set_text(walk, SCRIPT_FILE, FIELD(__u64, walk->function, PYTHON_CODE_FILE));
    set_piece(walk, SCRIPT_LINES, lines + PYTHON_BYTES_DATA, peek(walk, lines + PYTHON_SIZE));
    script_add_function();
}

/* Returns false unless `code` is a code object that holds the instruction. */
__noinline int python_add_frame(__u64 code, __u64 instruction)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk || !is_pointer(code) ||
        !read_object(walk, WINDOW_FUNCTIONS, walk->function, sizeof walk->function, code))
        return false;
    __u64 header_bytes = by_version(walk, 184, 192, 200);
    __u64 type = FIELD(__u64, walk->function, PYTHON_TYPE);
    if (type != walk->checked_type && peek(walk, type + PYTHON_TYPE_BASIC_SIZE) != header_bytes)
        return false;
    walk->checked_type = type;
    /* A frame that has not started is one instruction before its first. */
    __s64 position = (__s64)(instruction - code - header_bytes) >> 1;
    if (position < -1 || position > FIELD(__s64, walk->function, PYTHON_SIZE))
        return false;

    __u64 key = mix(mix(code, FIELD(__u64, walk->function, PYTHON_SIZE)),
                    FIELD(__u64, walk->function, PYTHON_CODE_LINES));
    if (walk->runtime == SCRIPT_PYTHON_3_11) {
        key = mix(key, FIELD(__u32, walk->function, 72));
        key = mix(key, script_text_key(FIELD(__u64, walk->function, PYTHON_CODE_NAME) + 48));
        key = mix(key, file_key(walk, FIELD(__u64, walk->function, PYTHON_CODE_FILE) + 48));
    } else {
        key = mix(key, FIELD(__u32, walk->function, PYTHON_CODE_VERSION));
    }
    if (add_frame(walk, key, position))
        python_describe(walk);
    return true;
}

/* Each call of the evaluator has something on the native stack: in 3.11 a _PyCFrame, and later an
 * entry frame that runs no code. */
__noinline int python_step(void)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk)
        return WALK_DONE;
    __u64 frame = walk->frame;
    if (!frame)
        return end_frames(walk, 0, walk->has_open_frames ? SCRIPT_CUT : 0);
    if (!is_pointer(frame) ||
        !read_object(walk, WINDOW_CALLS, walk->object, PYTHON_FRAME_BYTES, frame))
        return end_frames(walk, walk->native_frame, SCRIPT_CUT);
    bool is_3_11 = walk->runtime == SCRIPT_PYTHON_3_11;
    walk->frame = is_3_11 ? walk->object[6] : walk->object[1];
    if (!is_3_11 && FIELD(__u8, walk->object, PYTHON_FRAME_OWNER) == PYTHON_OWNED_BY_C_STACK) {
        script_add_anchor(frame);
        return WALK_PYTHON;
    }
    if (!python_add_frame(is_3_11 ? walk->object[4] : walk->object[0],
                          FIELD(__u64, walk->object, PYTHON_FRAME_INSTRUCTION)))
        return end_frames(walk, walk->native_frame, SCRIPT_CUT);
    if (is_3_11 && FIELD(__u8, walk->object, PYTHON_FRAME_IS_ENTRY)) {
        script_add_anchor(walk->native_frame);
        walk->native_frame = peek(walk, walk->native_frame + 16);
        if (peek(walk, walk->native_frame + 8) != walk->frame)
            return end_frames(walk, 0, SCRIPT_CUT);
    }
    return WALK_PYTHON;
}
