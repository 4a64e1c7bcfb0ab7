/* Gives a format back to a name that has had its number printed into it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Turns "Frame 71" into "Frame %d" and 71, and likewise "Frame #71". Returns false, and changes
 * neither, unless that format would print the same name. */
bool numbered_name_split(GString *name, int32_t *number);
