/* Stores the frames of one process's generated code, under the names that it had at their time. */
#pragma once

#include "builder/stacks_namer.h"
#include "symbols/binary/id_table.h"
#include "symbols/jit/code.h"

/* Starts with its first four fields set. */
typedef struct ProcessJit {
    Builder *builder;
    Namer *namer;
    pid_t pid;
    bool is_in_tree;
    unsigned runtimes; /* a bit for each JitRuntimeId that the process has mapped */
    unsigned claimed;  /* those of them whose files the launch is to remove */
    char *dump_path;   /* of its jitdump; or NULL */
    int64_t time_ns;   /* of its latest stack */
    /* NULL until a frame lies in generated code. */
    JitCode *code;
    Module *module;
    IdTable frames;      /* by a symbol's serial number and the address */
    GHashTable *unnamed; /* frame ids by address, which get a name if one arrives */
    bool has_lines;
} ProcessJit;

/* Takes note of a file that the process has mapped. */
void process_jit_note_file(ProcessJit *jit, const char *path);

/* Before each stack. */
void process_jit_advance(ProcessJit *jit, AddressSpace *space, int64_t time_ns);

/* Also makes `module` if there is none. */
int64_t process_jit_frame_id(ProcessJit *jit, AddressSpace *space, uint64_t address);

/* At an exec or the end: stores the last names, and removes the files that the launch asked for.
 * `jit` is then ready for another program. */
void process_jit_finish(ProcessJit *jit, AddressSpace *space);
