/* What the writer and its event lanes know of each other. */
#pragma once

#include "store/write/event_lane.h"
#include "store/write/writer_thread.h"

struct Writer {
    SeriesOutput output;
    WriterThread *writer_thread; /* once work has been shared */
    bool extending;
    bool shares_work;
    bool hurries;
    int64_t end_row_id; /* of the metadata that says how far the capture reaches */
    uint32_t note_round;
    size_t buffered_bytes; /* the capacity of all series */
    struct WriterStream {
        int64_t last_id;
        int64_t row_count;
        RowBuffer rows;     /* of a dictionary; or of a timed stream, the unfinished ones */
        GHashTable *series; /* by number */
    } streams[STREAM_KIND_COUNT];
};

Series *writer_series(Writer *writer, StreamKind kind, int64_t number);

static inline bool series_needs_room(const Series *series)
{
    return series->rows.count == series->rows.capacity ||
           series->rows.text_bytes >= CHUNK_TEXT_BYTES;
}

/* Writes or grows a series, so that it can take one more row. */
void writer_make_room(Writer *writer, Series *series);

/* Adds a row to the series that its lane shares with its neighbours. */
void writer_add_shared(Writer *writer, StreamKind kind, const void *row);

/* Takes the open events out of the lane's series, which is about to be written. */
void event_lane_withdraw_open(EventLane *lane);

void event_lane_note_unfinished(EventLane *lane);
