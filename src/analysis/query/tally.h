/* Adds up rows: exactly where that is quick, and from the stored totals where it is not. */
#pragma once

#include "analysis/query/filter.h"

/* A sum of values from a file, which stops at the ends of the type. */
static inline int64_t sum_of(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b > 0 ? INT64_MAX : INT64_MIN) : sum;
}

/* Like scan_event_totals, but in a small capture every event comes by itself. Stops on cancel. */
void tally_events(const Filter *filter, const Selection *selection, EventTotalVisitor *visit,
                  void *context);

/* The same, and every event comes by itself. */
void tally_events_singly(const Filter *filter, const Selection *selection, EventTotalVisitor *visit,
                         void *context);

/* `row` is one of `count` rows of one lane and track, which were busy for that long in the range.
 */
typedef void TallyVisitor(const void *row, int64_t count, int64_t busy_ns, void *context);

/* Covers each of the filter's rows once. */
void tally_rows(const Filter *filter, StreamKind kind, TallyVisitor *visit, void *context);

/* Keeps the longest of the rows that it is offered. */
typedef struct Longest {
    GArray *rows;
    int64_t wanted;
    int64_t offered;
    int64_t threshold_ns; /* rows of this length or less are out */
} Longest;

/* Keeps as many rows, each starting with a Span, as the filter's page needs. */
Longest longest_start(const Filter *filter, size_t row_size_bytes);

/* Returns the copy, valid until the next call, or NULL if the row is too short. */
void *longest_offer(Longest *longest, const void *row);

/* Leaves the longest first, and among equals the earliest. */
void longest_finish(Longest *longest);

/* Tells `table` about the rows that were left out, which are called `things`. */
void longest_explain(const Longest *longest, const Filter *filter, Table *table,
                     const char *things);
