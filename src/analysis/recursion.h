/* Finds the events or calls that lie inside one of their own kind, whose time a total has already.
 */
#pragma once

#include "analysis/filter.h"

/* Numbers the kind of a row: a format, or a function. 0 is no kind. */
typedef int RecursionKind(const EventRow *row, void *context);
typedef void RecursionVisitor(const EventRow *inner, void *context);

typedef struct Recursion Recursion;

Recursion *recursion_new(void);
void recursion_free(Recursion *recursion);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recursion, recursion_free)

/* Give it each total of a selection, in any order. */
void recursion_note(Recursion *recursion, const EventTotal *total, int kind);

/* Visits each row of that selection that is inside another of its kind. It reads rows only of the
 * lanes on which the totals leave that possible. */
void recursion_visit(Recursion *recursion, const Filter *filter, const Selection *selection,
                     RecursionKind *kind_of, RecursionVisitor *visit, void *context);
