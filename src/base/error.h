/* Errors and warnings for people: one line that names the thing, the cause and the cure. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define TICKSCOPE_ERROR (tickscope_error_quark())
GQuark tickscope_error_quark(void);

/* Sets `error` and returns false, so that a failing function can `return error_set(...)`. */
bool error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints "tickscope: MESSAGE" as one line on stderr, with control characters made harmless. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
