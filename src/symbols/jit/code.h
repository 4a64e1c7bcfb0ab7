/* The code that one process has generated, from its jitdump and its perf map. Stacks arrive in
 * order of time, so only the functions of one instant are kept, and that instant moves forward. */
#pragma once

#include "symbols/binary/address_space.h"
#include "symbols/jit/launch.h"
#include "symbols/jit/symbols.h"
#include "symbols/unwind/table.h"

#define JIT_PATH "[jit]"

typedef struct JitCode JitCode;

/* Notes at once where the process's /tmp is. `alive_since_ns` is as for jit_owner_of. */
JitCode *jit_code_new(pid_t pid, int64_t alive_since_ns);
void jit_code_free(JitCode *code);

/* As jit_launch_remove_files, by the process's own /tmp and pid. */
void jit_code_remove_files(const JitCode *code, const JitLaunch *launch, unsigned claimed);

/* A jitdump outside /tmp is known by its being mapped. `path` is that of the mapping. */
void jit_code_open_dump(JitCode *code, const char *path);

/* Moves on to `time_ns`, and renews `space` if an answer given earlier no longer holds. Returns
 * true now and then if functions have been added. With INT64_MAX, reads all that there is. */
bool jit_code_advance(JitCode *code, AddressSpace *space, int64_t time_ns);

/* Returns NULL if no function is known to hold the address. The result lasts until the next
 * advance. */
const JitSymbol *jit_code_find(JitCode *code, uint64_t address);

/* The same in a mapping of `binary`. A file that cannot be read may hold precompiled functions, as
 * .NET's assemblies do. Both `code` and `binary` may be NULL. */
static inline const JitSymbol *jit_code_find_over(JitCode *code, const Binary *binary,
                                                  uint64_t address)
{
    return code && (!binary || binary->fd < 0) ? jit_code_find(code, address) : NULL;
}

/* How to leave a function from `pc`. RULE_NONE leaves that to the frame pointer. */
UnwindRule jit_code_rule(const JitCode *code, const JitSymbol *symbol, uint64_t pc, bool is_return);

bool jit_code_has_names(const JitCode *code);

/* What is missing, why, and the cure; or NULL. */
char *jit_code_problem(const JitCode *code);
