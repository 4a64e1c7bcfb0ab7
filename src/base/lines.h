/* Reads the short lists that people keep in text files. */
#pragma once

#include <glib.h>

#define LINES_LIMIT_BYTES (16 << 20)

/* Returns every line of a UTF-8 file, without the space around it. A comment, which is a line that
 * starts with #, is empty, so that a line's place gives its number. */
char **lines_read(const char *path, GError **error);

/* As lines_read, for text in memory. Errors call the text `name`. */
char **lines_split(const char *name, const char *text, size_t size_bytes, GError **error);
