/* When each function was first and last seen on a stack, to tell work that one event alone did. */
#pragma once

#include "analysis/query/filter.h"

typedef struct Sightings Sightings;

/* Reads nothing until it is asked. */
Sightings *sightings_new(const Filter *filter);
void sightings_free(Sightings *sightings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sightings, sightings_free)

/* Whether, of the samples or thread states within `extent`, only those in `span` have the function.
 * False also if there are too many rows to look through, or `sightings` is NULL. `extent` is the
 * same in every call. */
bool sightings_only_in(Sightings *sightings, StreamKind stream, int64_t function_id,
                       const Span *span, const Span *extent);
