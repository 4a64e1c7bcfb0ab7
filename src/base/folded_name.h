/* The name of code that stands for several functions, since a linker has folded identical ones:
 * "first [folded with second and 3 more]". */
#pragma once

#include <stdbool.h>

/* The caller frees the result. */
char *folded_name_new(const char *first, const char *second, unsigned more_count);

/* Whether `text` is such a name, with `name` as one of its two. */
bool folded_name_has(const char *text, const char *name);
