/* A strip is one row of boxes on the timeline. It takes rows and summaries in any order, and merges
 * those that are too small to tell apart. */
#pragma once

#include "store/read/scan.h"

/* What a box stands for when it is named or selected: its only row, or its longest. */
typedef struct Subject {
    Span span;
    int64_t id;        /* of an event; or, in a flame chart, of the function */
    int64_t thread_id; /* that it belongs to; but for a wait, the thread that ended it */
    int64_t color;     /* 0xFFrrggbb, or a place in the viewer's palette */
    int64_t detail;    /* what its track names it by: a site, a stack, a core */
    int64_t first_argument;
    const void *attachment; /* more arguments, or text; it lasts as long as the strip */
} Subject;

typedef struct Box {
    int64_t start_ns;
    int64_t end_ns;
    int64_t count;
    int64_t busy_ns;
    bool is_rare; /* it hides a row that is far longer than those around it */
    Subject subject;
} Box;

typedef struct Strip {
    int64_t lane;
    int64_t row;
    int64_t resolution_ns; /* a power of two */
    GArray *boxes;
    GString
        *values; /* for each box, a counter's low, high and last value, or a link's id; or NULL */
    bool in_order;
} Strip;

Strip *strip_new(int64_t lane, int64_t row, int64_t resolution_ns);
void strip_free(Strip *strip);

static inline Box *strip_box(const Strip *strip, guint place)
{
    return &g_array_index(strip->boxes, Box, place);
}

/* Whether it is one row, and at least a pixel wide. Such a box is never merged. */
bool strip_shows_whole(const Strip *strip, const Box *box);

/* Returns the subject, of which only the span is set, if the caller is to fill in the rest; or NULL
 * if the summary has joined a box that holds a longer row. */
Subject *strip_add(Strip *strip, const Summary *summary, const Span *longest);

/* Appends a box as it is. */
void strip_append(Strip *strip, const Box *box);

/* Sorts the boxes, and leaves at most one merged box in each pixel. */
void strip_settle(Strip *strip);

/* After strip_settle: marks the rare boxes, and joins neighbours that would look the same. */
void strip_join_alike(Strip *strip);
