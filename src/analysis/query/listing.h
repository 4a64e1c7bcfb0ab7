/* Lists the rows of a timed stream one by one, a page at a time. It applies sort, match, offset and
 * limit without making a table of them all, so its view sets `pages_itself`. */
#pragma once

#include "analysis/query/view.h"

/* With this, the answer is one cell, "row": where that element is in the list, if it is. */
#define LISTING_PARAMETER                                                                          \
    {                                                                                              \
        "locate", PARAMETER_TEXT, "Give the place of the row LANE_START_ID, and not the list"      \
    }

typedef struct Listing {
    Selection selection;
    const Column *columns;
    int column_count;
    /* Adds one row to the table. */
    void (*add)(Table *table, const Filter *filter, const void *row);
    struct EventScope *scope; /* may be NULL */
    /* Whether to list a row; NULL lists all. */
    bool (*keeps)(const void *row, const void *context);
    const void *context;
} Listing;

Table *listing_run(const Filter *filter, const Listing *listing, GError **error);

/* Defines a view that lists the filter's rows of one stream, and has no options of its own.
 * The last arguments are the Listing's fields from `add` on. */
#define LISTING_VIEW(view, view_name, view_summary, kind, columns, ...)                            \
    static Table *run(const Filter *filter, GError **error)                                        \
    {                                                                                              \
        Listing listing = {filter_selection(filter, kind), columns, G_N_ELEMENTS(columns),         \
                           __VA_ARGS__};                                                           \
        return listing_run(filter, &listing, error);                                               \
    }                                                                                              \
    const View view = {.name = view_name,                                                          \
                       .summary = view_summary,                                                    \
                       .parameters = PARAMETERS(LISTING_PARAMETER),                                \
                       .text_row_limit = 50,                                                       \
                       .pages_itself = true,                                                       \
                       .run = run}
