/* Matches the names and globs that a user gave against the functions of modules. */
#pragma once

#include "instrument/plan/module.h"

/* One name or glob, for one role. */
typedef struct FunctionPattern {
    char *text;
    char *origin; /* where it was given: "--track", or a file and a line */
    unsigned role;
    bool is_saved; /* in a list that may be older than the program */
    bool is_exact; /* some function has this very name, so it is no glob */
    bool is_own;   /* and that is one of the title's own */
    bool is_matched;
    bool names_function;
    bool names_label;      /* code that is no function: an entry point, a cold part */
    GPtrArray *signatures; /* the distinct ones that have this name, in the latest modules */
    GArray *addresses;     /* of the code with this very name, in the module last matched */
    struct FunctionPattern *same_name; /* another with the same text */
} FunctionPattern;

typedef struct FunctionPatterns {
    GPtrArray *items;
    GHashTable *by_key;
    GHashTable *symbols; /* that matched in the module last matched, by address; interned */
} FunctionPatterns;

FunctionPatterns *function_patterns_new(void);
void function_patterns_free(FunctionPatterns *patterns);

FunctionPattern *function_patterns_add(FunctionPatterns *patterns, const char *text,
                                       const char *origin, unsigned role);

/* Forgets the saved patterns, and what the others meant. */
void function_patterns_reset(FunctionPatterns *patterns);

/* Finds the patterns that are exact names in this module. The title's own modules come first. */
void function_patterns_settle(FunctionPatterns *patterns, HookModule *module, bool is_own);

/* Returns the roles that are asked for, by the address of each function that has any. */
GHashTable *function_patterns_match(FunctionPatterns *patterns, HookModule *module, bool is_own);

bool text_is_glob(const char *text);

/* A name without its spaces and ABI tags, which people type as they please. Returns `key`'s text.
 */
const char *name_key(const char *name, GString *key);
