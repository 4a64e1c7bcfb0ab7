/* Works out what a user may have meant by a name that no function has. */
#pragma once

#include "instrument/plan/module.h"

/* In these, `modules` is an array of HookModule, and the result is NULL or a list in words. */

/* The functions that `name` was inlined into. It gives up on vast DWARF after two seconds. */
char *advice_containers(GPtrArray *modules, const char *name);

/* The nearest names. `*is_slip` tells whether one differs by no more than a slip of the hand, or
 * by its scope alone. */
char *advice_near_names(GPtrArray *modules, const char *name, bool *is_slip);

/* The same search among any names. Offer it each, with the text to show for it. */
typedef struct NearNames {
    GString *wanted;
    GString *bare;
    GPtrArray *nearest;
    size_t limit; /* of edits */
    size_t best;  /* one over the limit stands for a name that only holds the wanted one */
} NearNames;

NearNames near_names_start(const char *name);
void near_names_offer(NearNames *near, const char *name, const char *shown);

/* Ends the search. Returns NULL or a list in words. */
char *near_names_finish(NearNames *near);

/* Joins up to `limit` of the texts: "a, b and 3 more". `last_word` is "and" or "or". */
char *advice_join(GPtrArray *texts, guint limit, const char *last_word);
