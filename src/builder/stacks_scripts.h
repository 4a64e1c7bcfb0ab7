/* Puts the frames of interpreted code among a stack's native frames. */
#pragma once

#include "builder/stacks_namer.h"
#include "symbols/unwind/unwinder.h"

typedef struct Scripts Scripts;

/* The interpreters of one process. Starts as zeros. */
typedef struct ProcessScripts {
    uint32_t runtimes; /* a bit for each ScriptRuntimeId */
    pid_t pid;
    struct ScriptSources *sources;
} ProcessScripts;

Scripts *scripts_new(Builder *builder, Namer *namer);
void scripts_free(Scripts *scripts);

/* Has the kernel programs walk any interpreter in a binary that the process has mapped. */
void scripts_note_binary(Scripts *scripts, ProcessScripts *process, pid_t pid,
                         const Binary *binary);

/* For an exec: also stops the kernel programs from walking. */
void scripts_forget(Scripts *scripts, ProcessScripts *process);
void process_scripts_clear(ProcessScripts *process);

/* As unwinder_walk, for a process with interpreters. Sets `is_cut` if script frames are missing. */
bool scripts_walk(Scripts *scripts, ProcessScripts *process, const ScriptCopy *frames,
                  Unwinder *unwinder, const StackCopy *copy, CallStack *stack, bool *is_cut);
