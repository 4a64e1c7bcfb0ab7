/* The frames of interpreted code, which the kernel programs copy at the instant of a sample or a
 * switch. The recorder never reads an interpreter's heap: by then it would have changed. */
#pragma once

#include <linux/types.h>

enum ScriptRuntimeId {
    SCRIPT_PYTHON_3_11,
    SCRIPT_PYTHON_3_12,
    SCRIPT_PYTHON_3_13,
    SCRIPT_LUAJIT,
    SCRIPT_LUA_5_1,
    SCRIPT_LUA_5_4,
    SCRIPT_RUNTIME_COUNT
};

#define SCRIPT_PROCESS_COUNT 4096
#define SCRIPT_KEY_COUNT 16384
#define SCRIPT_COPY_LIMIT_BYTES (24 << 10)
#define SCRIPT_PIECE_LIMIT_BYTES 4096
#define SCRIPT_NO_POSITION 0xffffffffU

struct ScriptControl {
    /* By pid, modulo the count: the pid in the upper half, and a bit for each of its runtimes. */
    __u64 processes[SCRIPT_PROCESS_COUNT];
    /* By key, modulo the count: the functions that have been sent. The recorder clears a key that
     * it does not know, and so gets that function again. */
    __u64 sent_keys[SCRIPT_KEY_COUNT];
};

enum ScriptCopyFlags {
    SCRIPT_CUT = 1, /* the frames were torn, looped, or were too many */
    SCRIPT_UNKNOWN_LAYOUT = 2
};

/* A KERNEL_SCRIPTS record has ScriptCopyFlags in `detail`, and these entries after its head, from
 * the innermost frame outwards. The record of the sample or switch comes next, with the same time.
 * An entry is a frame; or, with a key of 0, the anchor of the frames since the last anchor. */
struct ScriptEntry {
    __u64 key; /* a hash of the function's address and of what names it */
    union {
        __u32 position; /* of the current instruction, counted from the function's first */
        __u64 anchor;   /* an address in the native frame that runs those frames */
    };
    __u32 runtime;
    __u32 function_bytes; /* of the ScriptFunctionCopy that follows; 0 if it was sent before */
};

enum ScriptPiece {
    SCRIPT_NAME,
    SCRIPT_FILE,
    SCRIPT_LINES,
    SCRIPT_ABSOLUTE_LINES,
    SCRIPT_PIECE_COUNT
};

/* The pieces follow, in the runtime's own encoding, each padded to a multiple of 8 bytes. */
struct ScriptFunctionCopy {
    __s32 first_line;
    __s32 last_line;
    __u16 piece_bytes[SCRIPT_PIECE_COUNT];
    __u32 character_bytes[2]; /* of the name and of the file */
};
