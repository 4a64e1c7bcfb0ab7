/* Finds events or calls nested in another of the same kind, which a total must not count twice. */
#pragma once

#include "analysis/query/filter.h"

/* Numbers the kind of a site: its format, or its function. 0 is no kind. */
typedef int RecursionKind(int64_t site_id, void *context);

/* The sums of the rows of one kind on one lane that lie inside another of that kind. */
typedef struct InnerTime {
    int64_t lane;
    int kind;
    int64_t duration_ns;
    int64_t stall_ns;
} InnerTime;

typedef void RecursionVisitor(const InnerTime *inner, void *context);

typedef struct Recursion Recursion;

Recursion *recursion_new(void);
void recursion_free(Recursion *recursion);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recursion, recursion_free)

/* Call this for each total of a selection, in any order. */
void recursion_note(Recursion *recursion, const EventTotal *total, int kind);

/* Visits each kind and lane of that selection that may have recursive rows. Reads rows only on the
 * lanes and in the stretch where the totals leave recursion possible. */
void recursion_visit(Recursion *recursion, const Filter *filter, const Selection *selection,
                     RecursionKind *kind_of, RecursionVisitor *visit, void *context);
