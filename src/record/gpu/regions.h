/* Nests the labels and render passes of one queue, across command buffers and batches. */
#pragma once

#include "record/gpu/state.h"

#define REGION_ROW_LIMIT 128

/* When each row of a lane is next free. */
typedef struct Rows {
    int64_t free_ns[REGION_ROW_LIMIT];
} Rows;

/* Takes the first row, from `least` on, that is free at the start. */
int64_t rows_take(Rows *rows, int64_t least, int64_t start_ns, int64_t end_ns);

typedef struct Mark {
    GpuMarkKind kind;
    uint64_t ticks;
    int64_t site_id;
    int64_t first_argument;
    Blob *more_arguments; /* its own */
} Mark;

/* Returns false if the message is nonsense. */
bool mark_read(Mark *mark, GpuTitle *title, const Message *message);
void mark_clear(void *mark);

typedef struct Regions {
    GpuTitle *title;
    int64_t lane;
    GArray *open; /* outermost first */
    int64_t dropped_counts[GPU_EVENT_RENDER_PASS + 1];
    Rows rows;
    int64_t latest_ns; /* the end of the last batch */
    GpuWorkRow *work;  /* the batch that is being gone through; or NULL */
    int64_t covered_from_ns;
} Regions;

void regions_init(Regions *regions, GpuTitle *title, int64_t lane);

/* Ends what is open, as truncated. */
void regions_finish(Regions *regions);

/* Between these two come a batch's marks, with 0 for a time that is not known. They set the batch's
 * `children_ns`. */
void regions_enter(Regions *regions, GpuWorkRow *work);
void regions_leave(Regions *regions);
void regions_mark(Regions *regions, Mark *mark, int64_t time_ns);

/* A mark on the queue itself, or a present, which the title made at that time. */
void regions_mark_queue(Regions *regions, Mark *mark, bool is_present, int64_t time_ns);
