/* The fields that SQL can read of a row although they are not stored. */
#pragma once

#include "sql/schema.h"

/* Its `info` is NULL if the stream has no computed field of that name. */
SqlField computed_field_find(StreamKind kind, const char *name);
