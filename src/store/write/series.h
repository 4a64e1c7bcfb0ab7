/* Writes the chunks of one lane, or of one group of quiet lanes, with the summaries above them.
 *
 *     level 2                 [ summary                                           ]
 *     level 1                 [ summary ][ summary ] ... eight of them ... [ summary ]
 *     level 0                 [ rows    ][rows][rows]                      [ rows    ]
 */
#pragma once

#include "store/file/container.h"
#include "store/write/totals.h"

#define LEVEL_LIMIT 16

/* What all series of a writer share. */
typedef struct SeriesOutput {
    Container container;
    uint32_t epoch;
    bool hurries;
    size_t total_row_count; /* in all unwritten totals */
} SeriesOutput;

typedef struct Series {
    StreamKind kind;
    int64_t number; /* as ChunkEntry.series */
    RowBuffer rows; /* not yet written */
    GQueue orphans; /* written chunks that have no summary yet, highest level first */
    Totals totals;
    int64_t totals_offset;
    GArray *backlog; /* of ChunkEntry: the chunks without totals, from the first hurried one on */
    struct EventLane *event_lane;
    bool busy; /* it has filled a chunk since the last checkpoint */
} Series;

Series *series_new(StreamKind kind, int64_t number);
void series_free(Series *series);

void series_sort(Series *series);

/* Writes some sorted rows as one chunk, and any summaries and totals that are due. Returns the
 * chunk, and fills `entry`. Of the series, it uses only what concerns written chunks. */
GBytes *series_append(Series *series, SeriesOutput *output, const RowBuffer *rows,
                      ChunkEntry *entry);

/* Sorts and appends the series' own rows, shows them to the chunk observers, and drops them. */
void series_write(Series *series, SeriesOutput *output);

/* Writes the last totals and summaries, and the totals that were left out in a hurry. */
void series_close(Series *series, SeriesOutput *output);
