/* What the walkers of all interpreters share. A walk is a series of steps, each a global function
 * that keeps its state in a map: the verifier then checks each step once, however deep the stack.
 */
#pragma once

#include "arch/scripts.h"
#include "kernel/bpf/stack_copy.h"

#define LEAST_ADDRESS 0x10000
#define SCAN_BYTES 4096
#define WINDOW_BYTES 1024
#define OBJECT_LIMIT_BYTES 192
#define KEY_TEXT_WORDS 16
#define TEXT_LIMIT_BYTES 1024

enum WalkPhase {
    WALK_DONE,
    WALK_START,
    WALK_SCAN, /* of the native stack, for Lua states */
    WALK_PYTHON,
    WALK_LUAJIT_BASE,
    WALK_LUAJIT,
    WALK_LUA
};

/* A read of the title's memory costs about as much for a kilobyte as for a word. So each kind of
 * object is read with its neighbours, among which the next of that kind often is. */
enum WindowId {
    WINDOW_CALLS,  /* a stack of calls, which is walked downwards */
    WINDOW_VALUES, /* a stack of values, likewise */
    WINDOW_CLOSURES,
    WINDOW_FUNCTIONS,
    WINDOW_BYTECODE,
    WINDOW_OTHER,
    WINDOW_COUNT
};

struct Window {
    __u64 start, size_bytes;
    __u64 words[(WINDOW_BYTES + OBJECT_LIMIT_BYTES) / 8];
};

struct ScriptWalk {
    struct KernelRegisters registers;
    __u64 thread_pointer, pointer_guard;
    __u32 pid, runtimes, runtime, phase;
    __u64 scan_address, scan_end, stack_top;
    __u64 scanned_address, scanned_bytes; /* what is being searched */
    __u32 state_count;                    /* the Lua states found so far */
    __u32 has_open_frames;                /* which no anchor follows yet */
    __u64 state, frame, last_frame, native_frame, pc;
    __u64 checked_type;   /* of CPython's code objects */
    __u64 file, file_key; /* the latest file name that was hashed */
    __u64 outer_handler;  /* of the latest state of Lua 5 */
    __u64 callee_slot;    /* in Lua 5.1's stack, of the function of the last step */
    __u64 state_slot;     /* where Lua 5's state was last found; only a guess for the next search */
    __u64 text[KEY_TEXT_WORDS], object[OBJECT_LIMIT_BYTES / 8], function[18];
    __u64 used_bytes, flags; /* of the record */
    struct ScriptFunctionCopy copy;
    __u64 pieces[SCRIPT_PIECE_COUNT]; /* their addresses */
    struct Window windows[WINDOW_COUNT];
    __u64 scanned[(SCAN_BYTES + sizeof(struct LuajitNativeFrame)) / 8];
};

/* Apart from the walk, since a core's value in a map has at most 32 kB. */
struct ScriptOutput {
    struct KernelRecord record;
    __u8 bytes[SCRIPT_COPY_LIMIT_BYTES + SCRIPT_PIECE_LIMIT_BYTES];
};

#define ONE_FOR_EACH_CORE(Value, map, getter)                                                      \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);                                                   \
        __uint(max_entries, 1);                                                                    \
        __uint(key_size, sizeof(__u32));                                                           \
        __uint(value_size, sizeof(Value));                                                         \
    } map SEC(".maps");                                                                            \
    static __always_inline Value *getter(void)                                                     \
    {                                                                                              \
        __u32 zero = 0;                                                                            \
        return bpf_map_lookup_elem(&map, &zero);                                                   \
    }

ONE_FOR_EACH_CORE(struct ScriptWalk, script_walks, core_walk)
ONE_FOR_EACH_CORE(struct ScriptOutput, script_outputs, core_output)

#define FIELD(type, words, offset) (*(type *)((__u8 *)(words) + (offset)))
#define READ_USER(into, size_bytes, address)                                                       \
    (bpf_probe_read_user(into, size_bytes, (void *)(address)) == 0)

/* Reads from no page but the object's own, so it fails only if the object cannot be read. */
__noinline int script_fill_window(__u64 id, __u64 address, __u64 object_bytes)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk || id >= WINDOW_COUNT)
        return false;
    __u64 size_bytes = id == WINDOW_OTHER ? WINDOW_BYTES / 2 : WINDOW_BYTES;
    __u64 lead_bytes = size_bytes - object_bytes, page_offset = address % PAGE_BYTES;
    lead_bytes /= id <= WINDOW_VALUES ? 1 : 2;
    __u64 start = address - (lead_bytes < page_offset ? lead_bytes : page_offset);
    __u64 room_bytes = ((address + object_bytes - 1) | (PAGE_BYTES - 1)) + 1 - start;
    if (size_bytes > room_bytes)
        size_bytes = room_bytes;
    OPAQUE(size_bytes);
    struct Window *window = &walk->windows[id];
    bool is_read = size_bytes <= WINDOW_BYTES && READ_USER(window->words, size_bytes, start);
    window->start = start;
    window->size_bytes = is_read ? size_bytes : 0;
    return is_read;
}

/* The copy of an object, until that window is next used; or NULL if it cannot be read. */
static __always_inline const __u64 *object_at(struct ScriptWalk *walk, enum WindowId id,
                                              __u64 address, __u64 size_bytes)
{
    struct Window *window = &walk->windows[id];
    __u64 offset = address - window->start;
    if ((offset >= WINDOW_BYTES || offset + size_bytes > window->size_bytes) &&
        !script_fill_window(id, address, size_bytes))
        return NULL;
    offset = address - window->start;
    OPAQUE(offset);
    return (void *)window->words + offset % WINDOW_BYTES;
}

static __always_inline bool read_object(struct ScriptWalk *walk, enum WindowId id, __u64 *into,
                                        __u64 size_bytes, __u64 address)
{
    const __u64 *words = object_at(walk, id, address, size_bytes);
    if (words)
        __builtin_memcpy(into, words, size_bytes);
    return words;
}

/* 0 if the word cannot be read. */
static __always_inline __u64 peek_in(struct ScriptWalk *walk, enum WindowId id, __u64 address)
{
    const __u64 *word = object_at(walk, id, address, sizeof *word);
    return word ? *word : 0;
}

static __always_inline __u64 peek(struct ScriptWalk *walk, __u64 address)
{
    return peek_in(walk, WINDOW_OTHER, address);
}

/* Reading at a bad address costs a page fault, so a word that is no pointer is not followed. */
static __always_inline bool is_pointer(__u64 word)
{
    return word >= LEAST_ADDRESS && !(word & 0xffff800000000007);
}

static __always_inline __u64 mix(__u64 key, __u64 word)
{
    key = (key ^ word) * 0x9e3779b97f4a7c15;
    return key ^ key >> 32;
}

/* A hash of the start of a string. An address alone does not tell a function from the one that was
 * freed there. */
__noinline __u64 script_text_key(__u64 address)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk)
        return 0;
    __builtin_memset(walk->text, 0, sizeof walk->text);
    bpf_probe_read_user_str(walk->text, sizeof walk->text, (void *)address);
    __u64 key = address;
    for (int i = 0; i < KEY_TEXT_WORDS && walk->text[i]; i++)
        key = mix(key, walk->text[i]);
    return key;
}

static __always_inline __u64 file_key(struct ScriptWalk *walk, __u64 address)
{
    if (walk->file != address)
        walk->file_key = script_text_key(address);
    walk->file = address;
    return walk->file_key;
}

static __always_inline struct ScriptEntry *add_entry(struct ScriptWalk *walk, __u64 key,
                                                     __u64 value)
{
    struct ScriptOutput *output = core_output();
    __u64 offset = walk->used_bytes;
    OPAQUE(offset);
    if (!output || offset > SCRIPT_COPY_LIMIT_BYTES - sizeof(struct ScriptEntry)) {
        walk->flags |= SCRIPT_CUT;
        return NULL;
    }
    struct ScriptEntry *entry = (void *)(output->bytes + offset);
    *entry = (struct ScriptEntry){.key = key, .anchor = value, .runtime = walk->runtime};
    walk->used_bytes = offset + sizeof *entry;
    walk->has_open_frames = key != 0;
    return entry;
}

__noinline int script_add_anchor(__u64 anchor)
{
    struct ScriptWalk *walk = core_walk();
    if (walk && walk->has_open_frames && anchor)
        add_entry(walk, 0, anchor);
    return 0;
}

/* Ends the walk of one interpreter's frames, and returns the next phase. */
static __always_inline int end_frames(struct ScriptWalk *walk, __u64 anchor, __u8 flags)
{
    script_add_anchor(anchor);
    walk->flags |= flags;
    return flags ? WALK_DONE : WALK_SCAN;
}

/* Returns true if the function is new: the caller then describes it, and calls script_add_function.
 */
static __always_inline bool add_frame(struct ScriptWalk *walk, __u64 key, __u32 position)
{
    struct KernelControl *control = recording_control();
    if (!control)
        return false;
    key = mix(key, walk->pid) | 1ULL << 63;
    if (!add_entry(walk, key, position) ||
        control->scripts.sent_keys[key % SCRIPT_KEY_COUNT] == key)
        return false;
    walk->copy = (struct ScriptFunctionCopy){.character_bytes = {1, 1}};
    return true;
}

static __always_inline void set_piece(struct ScriptWalk *walk, enum ScriptPiece piece,
                                      __u64 address, __u64 size_bytes)
{
    __u64 limit_bytes = piece <= SCRIPT_FILE ? TEXT_LIMIT_BYTES : SCRIPT_PIECE_LIMIT_BYTES;
    walk->pieces[piece] = address;
    walk->copy.piece_bytes[piece] = !address                   ? 0
                                    : size_bytes < limit_bytes ? size_bytes
                                                               : limit_bytes;
}

/* Returns the offset after the piece, or 0 on failure. */
__noinline int script_copy_piece(__u64 offset, __u64 address, __u64 size_bytes)
{
    struct ScriptOutput *output = core_output();
    if (!output || offset > SCRIPT_COPY_LIMIT_BYTES || size_bytes > SCRIPT_PIECE_LIMIT_BYTES ||
        !READ_USER(output->bytes + offset, size_bytes, address))
        return 0;
    return offset + (size_bytes + 7) / 8 * 8;
}

/* Copies the function of the latest frame. One that does not fit is left for a later record. */
__noinline int script_add_function(void)
{
    struct ScriptWalk *walk = core_walk();
    struct KernelControl *control = recording_control();
    struct ScriptOutput *output = core_output();
    if (!walk || !control || !output)
        return 0;
    __u64 start = walk->used_bytes;
    __u32 end = start + sizeof walk->copy;
    for (int piece = 0; piece < SCRIPT_PIECE_COUNT && end; piece++)
        end = script_copy_piece(end, walk->pieces[piece], walk->copy.piece_bytes[piece]);
    __u64 offset = start - sizeof(struct ScriptEntry);
    OPAQUE(offset);
    if (!end || end > SCRIPT_COPY_LIMIT_BYTES / 4 * 3 || offset > SCRIPT_COPY_LIMIT_BYTES)
        return 0;
    struct ScriptEntry *entry = (void *)(output->bytes + offset);
    *(struct ScriptFunctionCopy *)(entry + 1) = walk->copy;
    entry->function_bytes = end - start;
    walk->used_bytes = end;
    __u64 key = entry->key;
    control->scripts.sent_keys[key % SCRIPT_KEY_COUNT] = key;
    return 0;
}
