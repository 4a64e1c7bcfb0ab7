/* The routes that are not about just one capture and its options: comparisons and budgets. */
#pragma once

#include "server/pool.h"

/* The options "left" and "right" list runs, each a file's id and perhaps a range: "0,1@2s..5s". */
Table *compare_answer(Pool *pool, GHashTable *options, const atomic_bool *cancel, GError **error);

/* `text` is a file of budgets. */
Table *budgets_answer(Capture *capture, GHashTable *options, const char *text,
                      const atomic_bool *cancel, GError **error);
