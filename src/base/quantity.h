/* Counts and sizes as people type them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads a number above 0 such as "32768", "32K", "1.5 MiB" or "2e9". K stands for `thousand`, and M
 * and G for its powers. Returns false for anything else, or past 2^50. */
bool quantity_parse(const char *text, int thousand, int64_t *value);
