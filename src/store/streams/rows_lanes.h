/* Lanes, and the links between them. rows.h has the rules for all rows.
 *
 * Lanes of every kind share one space of ids, so that an event or a link can name any of them. A
 * lane is a row of one of several dictionaries. Its lane id is the row's id plus a billion times
 * that dictionary's place in lane_dictionary, so a thread's lane id is its thread id. */
#pragma once

#include <glib.h>

#include "store/streams/rows_gpu.h"
#include "store/streams/rows_io.h"
#include "store/streams/schema.h"

#define LANE_IDS_PER_DICTIONARY INT64_C(1000000000)

// clang-format off
typedef enum LinkKind {
    LINK_SUBMIT, /* from the submitting call to the start of a batch */
    LINK_FENCE,  /* from a signal to the end of a wait that it satisfied */
    LINK_FLOW,   /* from tickscope_flow_out to tickscope_flow_in; `value` is the id */
    LINK_KIND_COUNT
} LinkKind;

/* From one lane at the span's start to another at its end. An event id is a batch's on a queue, and
 * 0 stands for whichever event was innermost then. The fields from `wait_ns` on describe a fence,
 * whose waiter was held up only if `wait_ns` exceeds the duration. */
#define LINK_FIELDS(X) \
    X(DELTA(ID("link")), id, "For a submit, the id of its batch, negated") \
    X(ENUM("submit", "fence", "flow"), kind, "") \
    X(ID_OF(LANES), from_lane_id, "") \
    X(DELTA(INTEGER), from_event_id, "") \
    X(ID_OF(LANES), to_lane_id, "") \
    X(DELTA(INTEGER), to_event_id, "") \
    X(DURATION, wait_ns, "From the waiting call or the submit; 0 for a poll", .clip = CLIP_UNTIL_END) \
    X(ENUM("fence", "semaphore", "timeline", "idle"), fence_kind, "") \
    X(DELTA(ADDRESS), handle, "The Vulkan handle") \
    X(DELTA(INTEGER), value, "Waited for, on a timeline semaphore") \
    X(OPTIONAL(TEXT), name, "")
TIMED_STREAM(LINKS, 52, "links", LinkRow, LINK_FIELDS, .lanes = STREAM_PROCESSES,
    .things = "waits on fences", .cure = "record a Vulkan title with --gpu")
// clang-format on

/* The dictionary that has the lane's row, or 0. Captures store lane ids, so the list only grows. */
static inline StreamKind lane_dictionary(int64_t lane_id)
{
    static const StreamKind kinds[] = {STREAM_THREADS, STREAM_LANES,       STREAM_GPU_QUEUES,
                                       STREAM_RINGS,   STREAM_GPU_ENGINES, STREAM_DRIVES,
                                       STREAM_LOCKS};
    uint64_t place = (uint64_t)lane_id / LANE_IDS_PER_DICTIONARY;
    return place < sizeof kinds / sizeof *kinds ? kinds[place] : 0;
}

/* The lane id of a dictionary's row. 0 for no row, or for a dictionary of other things. */
static inline int64_t lane_id_of(StreamKind dictionary, int64_t row_id)
{
    for (int64_t base = 0; lane_dictionary(base); base += LANE_IDS_PER_DICTIONARY) {
        if (lane_dictionary(base) == dictionary && row_id > 0 && row_id < LANE_IDS_PER_DICTIONARY)
            return base + row_id;
    }
    return 0;
}

/* The id of the lane's row in `dictionary`; 0 if it is a lane of another kind. */
static inline int64_t lane_row_id(StreamKind dictionary, int64_t lane_id)
{
    return lane_dictionary(lane_id) == dictionary ? lane_id % LANE_IDS_PER_DICTIONARY : 0;
}

/* The lane id of what a row of a timed stream has in `span.lane`. */
static inline int64_t stream_lane_id(StreamKind kind, int64_t lane)
{
    StreamKind dictionary = schema_of(kind)->lanes;
    return dictionary == STREAM_LANES || dictionary == STREAM_THREADS
               ? lane
               : lane_id_of(dictionary, lane);
}

static inline LinkRow gpu_submit_link(const GpuWorkRow *work, int64_t process_id)
{
    const Span *span = &work->event.span;
    int64_t latency_ns = CLAMP(work->latency_ns, 0, span->start_ns);
    return (LinkRow){.span = {process_id, span->start_ns - latency_ns, latency_ns},
                     .id = (int64_t) - (uint64_t)work->event.id,
                     .kind = LINK_SUBMIT,
                     .from_lane_id = work->submit_thread_id,
                     .to_lane_id = lane_id_of(STREAM_GPU_QUEUES, span->lane),
                     .to_event_id = work->event.id};
}
