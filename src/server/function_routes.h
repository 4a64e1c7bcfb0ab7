/* What the routes about functions do: the selector, and the lists that later captures use. Each
 * takes a request's options and body, as docs/server.md describes them. */
#pragma once

#include "analysis/table/table.h"

Table *functions_answer(GHashTable *options, GError **error);

/* All three give the lists as they then are. */
Table *lists_answer(GHashTable *options, GError **error);
Table *lists_add(GHashTable *options, const char *body, GError **error);
Table *lists_remove(GHashTable *options, const char *body, GError **error);
