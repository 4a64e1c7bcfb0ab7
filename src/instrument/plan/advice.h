/* Works out what a user may have meant by a name that no function has. */
#pragma once

#include "instrument/plan/module.h"

/* In these, `modules` is an array of HookModule, and the result is NULL or a list in words. */

/* The functions that `name` was inlined into. It gives up on vast DWARF after two seconds. */
char *advice_containers(GPtrArray *modules, const char *name);

/* The nearest names. `*is_slip` tells whether one differs by no more than a slip of the hand, or
 * by its scope alone. */
char *advice_near_names(GPtrArray *modules, const char *name, bool *is_slip);

/* Joins up to `limit` of the texts: "a, b and 3 more". `last_word` is "and" or "or". */
char *advice_join(GPtrArray *texts, guint limit, const char *last_word);
