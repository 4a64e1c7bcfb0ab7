/* Turns stack copies into stored stacks: follows mappings, unwinds, interns, and names the frames
 * on a worker thread. Writes modules, mappings, stacks, frames, locations, functions and files. */
#pragma once

#include "arch/registers.h"
#include "builder/builder.h"
#include "symbols/binary/binary.h"
#include "symbols/unwind/redirects.h"
#include "symbols/unwind/state.h"

/* The frames of interpreted code, as protocol/kernel_scripts.h lays them out. */
typedef struct ScriptCopy {
    const uint8_t *entries;
    size_t size_bytes;
    unsigned flags;
} ScriptCopy;

/* A thread at one instant. Pages that could not be read are zero or left off the end. */
typedef struct StackSnapshot {
    const uint64_t
        *registers;         /* NULL if it has no user side, as in exec, exit or a kernel thread */
    MemoryCopy memory;      /* from the stack pointer, or from the red zone below it */
    MemoryCopy interrupted; /* on an alternate signal stack, the thread's usual one; or empty */
    struct GoStacks go;     /* if it is set, `interrupted` is the other of those stacks */
    bool is_32_bit;
    const uint64_t *kernel_addresses; /* innermost first */
    size_t kernel_address_count;
    const uint64_t
        *user_addresses; /* the pc, and the return addresses that frame pointers lead to */
    size_t user_address_count;
    ScriptCopy scripts;
    int64_t time_ns;
} StackSnapshot;

typedef struct StoredStack {
    int64_t id;
    bool complete;
    bool has_go;
    bool lacks_scripts; /* some of its script frames could not be read */
    bool ran_out;       /* unwinding needed memory beyond the copy */
    uint64_t top;       /* if complete, the end of the part of `memory` that unwinding needed */
} StoredStack;

/* Executable memory, as the kernel reports it. */
typedef struct MappingReport {
    int64_t time_ns;
    uint64_t address;
    uint64_t size_bytes;
    uint64_t file_offset;
    const char *path; /* in the process's mount namespace; or "//anon", "[vdso]" and the like */
    const uint8_t *build_id;
    size_t build_id_size; /* 0 if the kernel gave the inode instead */
    uint64_t inode;
    bool is_followed; /* by more of one listing, which may tell what kind of image this is */
} MappingReport;

/* The code of one process. Cheap until a stack is taken in it. */
typedef struct ProcessCode ProcessCode;

/* `kallsyms_fd` becomes its own; with -1, kernel frames get no names. */
Stacks *stacks_new(Builder *builder, int kallsyms_fd);

/* Stores the names that the worker has found so far. */
void stacks_drain(Stacks *stacks);

/* When the oldest frame that still has no name went to the worker; INT64_MAX if there is none. */
int64_t stacks_unnamed_since_ns(const Stacks *stacks);

/* Waits for the remaining names, stores them, and frees. Every ProcessCode is freed before. If
 * `*hurry` becomes true (a second Ctrl-C), it gives up on downloads and on debug information. */
void stacks_finish(Stacks *stacks, const volatile int *hurry);

/* A function that was chosen for a hook. */
typedef struct FunctionPlace {
    const Binary *binary;   /* from any set */
    uint64_t address;       /* link-time */
    uint64_t other_address; /* if gcc has split the function in two, of the other half; or 0 */
    const char *symbol;     /* names it if the file has been overwritten; or NULL */
} FunctionPlace;

/* Returns the id that it has in stacks too, and later stores what was inlined into it. It may take
 * milliseconds. `name` holds until the next call. */
int64_t stacks_store_function(Stacks *stacks, const FunctionPlace *place, const char **name);

/* As NameSource.prefer_symbol. Call it before stacks_store_function. */
char *stacks_prefer_symbol(Stacks *stacks, const FunctionPlace *place, const char *symbol);

/* `reason` must last until stacks_finish. */
void stacks_store_skipped(Stacks *stacks, const FunctionPlace *place, const char *reason);

/* Starts as a copy of `parent` after a fork; with NULL, starts empty. */
ProcessCode *process_code_new(Stacks *stacks, int64_t process_id, pid_t pid,
                              const ProcessCode *parent);
void process_code_free(ProcessCode *code);

/* Adds what /proc shows now, for a process that was running before the capture. */
void process_code_read_proc(ProcessCode *code, int64_t time_ns);

/* Replaces whatever was mapped in that range. */
void process_code_map(ProcessCode *code, const MappingReport *mapping);
void process_code_exec(ProcessCode *code);

/* Valid until the next change of its mappings. */
const struct AddressSpace *process_code_space(const ProcessCode *code);

/* Only a process of the tree has the switches of a launch. */
void process_code_set_in_tree(ProcessCode *code, bool is_in_tree);

/* Says that the process is hooked. It takes a reference, which its forks share. */
void process_code_redirect(ProcessCode *code, Redirects *redirects);

/* Says that stacks will be taken in this process: its files are opened now, and from now on as they
 * are mapped, before they can be deleted or replaced. */
void process_code_watch(ProcessCode *code);

/* The id of the frame at a link-time address of a binary from any set; with NULL, at an address of
 * the process's generated code. */
int64_t process_code_frame_id(ProcessCode *code, const Binary *binary, uint64_t address);

/* Returns the id of the stack of such frames, innermost first. */
int64_t stacks_store_frames(Stacks *stacks, const uint32_t *frame_ids, size_t depth, bool complete);

StoredStack process_code_store_stack(ProcessCode *code, const StackSnapshot *snapshot);

/* Has the capture keep the machine code of a sample, whose stack must be the latest from
 * process_code_store_stack. */
void stacks_keep_code(Stacks *stacks, int64_t stack_id);

/* Unwinds the stack that was last stored once more, and gives its pc and then its return addresses.
 * Returns how many. */
size_t process_code_find_callers(ProcessCode *code, const StackSnapshot *snapshot,
                                 uint64_t *addresses, size_t limit);

/* Stores a stack that the title has walked: return addresses, innermost first. 0 if it has none. */
int64_t process_code_store_returns(ProcessCode *code, const uint64_t *addresses, size_t count,
                                   bool complete);
