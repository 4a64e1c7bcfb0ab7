/* Which functions a recording hooks, and in what role, from the names that the user gave. */
#pragma once

#include "instrument/plan/choices.h"

typedef enum HookRole {
    ROLE_COUNTED = 1 << 0, /* in a module that a summary or a callgraph hooks whole */
    ROLE_TRIGGER = 1 << 1, /* --function */
    ROLE_TRACKED = 1 << 2,
    ROLE_BRACKET = 1 << 3,
    ROLE_FRAME = 1 << 4
} HookRole;

/* The lists are as typed, end with NULL, and may be NULL. */
typedef struct HookRequest {
    bool hooks_whole_modules; /* a summary or a callgraph */
    bool saved_lists;
    const char *function;
    const char *frame_function;
    char **tracked;
    char **brackets;
    char **excluded;
    char **modules;
    char **symbol_paths;
} HookRequest;

typedef struct FunctionSelection FunctionSelection;

/* Copies the request, and reads the lists given as @FILE. */
FunctionSelection *selection_new(const HookRequest *request, GError **error);
void selection_free(FunctionSelection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionSelection, selection_free)

/* Before a launch: fails for a name that is unknown, ambiguous or only inlined in `program` (looked
 * for in PATH) and the libraries that it needs. A program that cannot be read, such as a script,
 * passes. So does a name that a library or a program that it loads later may have. */
bool selection_check_program(FunctionSelection *selection, const char *program, GError **error);

/* The same for the HookModules that a process has now, the executable first. Call it before
 * selection_choose, and again after an exec: it also settles what each name means and reads the
 * executable's saved lists. */
bool selection_resolve(FunctionSelection *selection, GPtrArray *modules, GError **error);

/* An array of HookChoice, by address, for one of those modules or one that is loaded later. Only a
 * module that has some function chosen is decoded. */
GArray *selection_choose(FunctionSelection *selection, HookModule *module);

/* Whether the module's functions that look at their callers must be watched, for a hooked function
 * may tail-call them. Ask after selection_choose: for all modules, if they are loaded together. */
bool selection_watches(const FunctionSelection *selection, HookModule *module);

/* When the recording ends: warns of each name that no module turned out to have. */
void selection_warn_unmatched(const FunctionSelection *selection);
