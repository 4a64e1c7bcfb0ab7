/* The functions of one binary, and whether each can be hooked. Addresses are link-time ones. */
#pragma once

#include "arch/prologue.h"
#include "symbols/binary/binary.h"
#include "symbols/names/demangle.h"
#include "symbols/names/name_source.h"

typedef struct HookFunction {
    AddressRange range;
    const char *symbol;       /* the best known of its names, as the linker has it; or NULL */
    const char *skip_reason;  /* a static clause, such as "it reads its return address"; or NULL */
    Prologue prologue;        /* if there is no reason to skip it, or it is to be watched */
    uint64_t forward_address; /* as in a Piece */
    uint64_t head_address;
    bool is_entry_point;
    bool jumps_away;     /* it may tail-call code that the survey of its module cannot see */
    bool needs_watching; /* it looks at its caller, and such a tail call may lead to it */
} HookFunction;

/* For one thread at a time. */
typedef struct HookModule HookModule;

/* Reads nothing until it is asked. The binary must outlive it. `symbol_paths` may be NULL. */
HookModule *hook_module_new(const Binary *binary, char **symbol_paths);
void hook_module_free(HookModule *module);

const Binary *hook_module_binary(const HookModule *module);

/* An array of HookFunction, by address, which the module owns. The first call decodes all of the
 * code. A file that cannot be read has no functions. */
GArray *hook_module_functions(HookModule *module);

/* Takes the file's pages out of the recorder's resident memory, until they are next read. */
void hook_module_release_pages(HookModule *module);

/* False if no function of it can be hooked, whatever its code is. It decodes nothing. */
bool hook_module_is_safe(HookModule *module);

/* The function that starts at `address`; or NULL. */
const HookFunction *hook_module_function_at(HookModule *module, uint64_t address);

/* The address of a function's symbol, without decoding anything; 0 if there is none. */
uint64_t hook_module_symbol_address(HookModule *module, const char *symbol);

typedef struct HookName {
    uint64_t address;
    const char *symbol;
    const char *name; /* as a capture has it */
    const char *signature;
} HookName;

/* An array of HookName for every symbol of code, aliases too, which the module owns. It decodes
 * nothing, so a name may also be that of a cold part or a label. */
GArray *hook_module_names(HookModule *module);

/* Tells lines and inlined calls, from the module's DWARF. The module owns it. */
NameSource *hook_module_name_source(HookModule *module);

/* Whether it holds or starts Mono, which may call the entry points of any module. */
bool hook_module_runs_mono(HookModule *module);

/* For a module of a process that runs Mono. It decodes the module. */
void hook_module_skip_entry_points(HookModule *module);

/* Whether it refers to one of these symbols of other modules. The list ends with NULL. */
bool hook_module_imports(HookModule *module, const char *const *symbols);
