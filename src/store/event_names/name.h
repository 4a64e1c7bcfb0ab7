/* Makes the name of an event or a marker from its format and its stored arguments. */
#pragma once

#include <glib.h>

#include "store/streams/rows.h"

/* Replaces the contents of `name`. Nothing here is trusted: any bytes give some bounded text. */
void name_format(GString *name, const SiteRow *site, int64_t first_argument,
                 const Blob *more_arguments);
