/* Lists the rows of a timed stream one by one, a page at a time. It applies sort, match, offset and
 * limit without making a table of them all, so its view sets `pages_itself`. */
#pragma once

#include "analysis/query/filter.h"

/* A list ends after this many rows, with a note. */
#define LISTING_ROW_LIMIT 1000000

/* With this, the answer is one cell, "row": where that element is in the list, if it is. */
#define LISTING_PARAMETER                                                                          \
    {                                                                                              \
        "locate", PARAMETER_TEXT, "Give the place of the row LANE_START_ID, and not the list",     \
            NULL, NULL                                                                             \
    }

typedef struct Listing {
    Selection selection;
    const Column *columns;
    int column_count;
    /* Adds one row to the table. */
    void (*add)(Table *table, const Filter *filter, const void *row);
    struct EventScope *scope; /* may be NULL */
} Listing;

Table *listing_run(const Filter *filter, const Listing *listing, GError **error);

/* The same, of only the rows that pass a test, unless that is NULL. */
typedef bool RowTest(const void *row, const void *context);
Table *listing_run_some(const Filter *filter, const Listing *listing, RowTest *keeps,
                        const void *context, GError **error);
