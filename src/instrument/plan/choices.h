/* The functions that a recording has chosen in one module. */
#pragma once

#include "instrument/plan/module.h"

typedef struct HookChoice {
    const HookFunction *function; /* the module's; one with a `skip_reason` is only to be listed */
    unsigned roles;
    guint head; /* for a part: the index, plus one, of the choice whose calls it continues; or 0 */
    const char *asked_symbol; /* interned, if a name or a glob chose the function; or NULL */
} HookChoice;

/* Makes a call of the source count once, however many symbols it passes through: drops the variants
 * that only forward to another, and sets the parts' heads. `choices` is sorted by address. */
void choices_count_once(GArray *choices);
