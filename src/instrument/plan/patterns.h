/* Matches the names and globs that a user gave against the functions of modules. */
#pragma once

#include "instrument/plan/module.h"

/* One name or glob, for one role. */
typedef struct Wish {
    char *text;
    char *origin; /* where it was given: "--track", or a file and a line */
    unsigned role;
    bool is_saved; /* in a list that may be older than the program */
    bool is_exact; /* some function has this very name, so it is no glob */
    bool is_own;   /* and that is one of the title's own */
    bool is_matched;
    bool names_function;
    bool names_label;       /* code that is no function: an entry point, a cold part */
    GPtrArray *signatures;  /* the distinct ones that have this name, in the latest modules */
    GArray *addresses;      /* of the code with this very name, in the module last matched */
    struct Wish *same_name; /* another with the same text */
} Wish;

typedef struct Wishes {
    GPtrArray *items;
    GHashTable *by_key;
} Wishes;

Wishes *wishes_new(void);
void wishes_free(Wishes *wishes);

Wish *wishes_add(Wishes *wishes, const char *text, const char *origin, unsigned role);

/* Forgets the saved wishes, and what the others meant. */
void wishes_reset(Wishes *wishes);

/* Finds the wishes that are exact names in this module. The title's own modules come first. */
void wishes_settle(Wishes *wishes, HookModule *module, bool is_own);

/* Returns the roles that are wished for, by the address of each function that has any. */
GHashTable *wishes_match(Wishes *wishes, HookModule *module, bool is_own);

bool text_is_glob(const char *text);

/* A name without its spaces and ABI tags, which people type as they please. Returns `key`'s text.
 */
const char *name_key(const char *name, GString *key);
