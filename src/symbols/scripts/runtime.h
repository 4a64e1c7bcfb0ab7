/* The seam between the recorder and the interpreters. A runtime is one file here, which recognises
 * it and decodes its functions, and one walker in kernel/bpf/, which copies its frames. */
#pragma once

#include "protocol/kernel_scripts.h"
#include "symbols/binary/elf_file.h"
#include "symbols/scripts/sources.h"

typedef struct Piece {
    const uint8_t *bytes;
    size_t size_bytes;
} Piece;

/* A function as the kernel program copied it. None of it is trusted. */
typedef struct ScriptFunction {
    const struct ScriptRuntime *runtime;
    uint64_t key; /* a hash that tells it from the others */
    struct ScriptFunctionCopy header;
    Piece pieces[SCRIPT_PIECE_COUNT];
    char *name, *file; /* valid UTF-8 */
    uint8_t bytes[];
} ScriptFunction;

/* What a binary is recognised by. */
typedef struct ScriptBinary {
    Elf *elf;
    ElfSection constants; /* .rodata */
    Piece version_text;   /* its bytes, or nothing if the binary is sure to hold no Lua */
} ScriptBinary;

typedef struct ScriptRuntime {
    const char *language;
    /* Returns true if the binary holds this runtime. For a relative of it whose layout is not
     * known, sets `relative` to its name instead. */
    bool (*is_in)(const ScriptBinary *binary, char **relative);
    /* Sets the function's name and file. */
    void (*name)(ScriptFunction *function, ScriptSources *sources);
    /* The line of the instruction at `position`, or 0. */
    int64_t (*line)(const ScriptFunction *function, uint32_t position);
    /* Set if anchors only say what protected call a frame is inside. Each anchor then stands for
     * one call of the evaluator: the native function that uses this text. */
    const char *evaluator_text;
    bool has_traces; /* it runs compiled code without unwind rules, in its anchor's frame */
} ScriptRuntime;

extern const ScriptRuntime python_3_11_runtime, python_3_12_runtime, python_3_13_runtime,
    luajit_runtime, lua_5_1_runtime, lua_5_4_runtime;
extern const ScriptRuntime *const script_runtimes[SCRIPT_RUNTIME_COUNT];

/* The interpreters in one binary. */
typedef struct Interpreters {
    uint32_t runtimes;      /* a bit for each ScriptRuntimeId */
    char *unknown;          /* the name of one that cannot be walked; or NULL */
    AddressRange evaluator; /* link-time; empty unless it was needed and found */
} Interpreters;

Interpreters *interpreters_find(const Binary *binary);
void interpreters_free(Interpreters *interpreters);

/* The text in `version_text` that starts with `start`; or NULL. */
const char *script_binary_find(const ScriptBinary *binary, const char *start);

/* Finds a symbol that the binary defines, and exports or has in its symbol table. */
bool script_binary_symbol(const ScriptBinary *binary, const char *name, uint64_t *address);

/* Takes a ScriptFunctionCopy with its pieces. Returns NULL if they do not fit `size_bytes`. */
ScriptFunction *script_function_new(const ScriptRuntime *runtime, uint64_t key,
                                    const uint8_t *bytes, size_t size_bytes,
                                    ScriptSources *sources);
void script_function_free(ScriptFunction *function);

/* Element `index` of a table of unsigned numbers; false if it lies past the end. */
bool piece_read(Piece piece, size_t index, size_t width_bytes, uint32_t *number);

/* Names a function of any Lua by the line that defines it. */
void lua_name_function(ScriptFunction *function, ScriptSources *sources);
