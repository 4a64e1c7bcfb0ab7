/* What a title reports beside its events: their arguments, and the stretches in which fibers ran.
 * rows.h has the rules for all rows. */
#pragma once

#include "store/streams/rows.h"

// clang-format off
typedef enum ValueType {
    VALUE_INTEGER,
    VALUE_REAL,
    VALUE_TEXT
} ValueType;

/* An instant at the start of its event, so that a scan of that instant finds all of an event's
 * arguments. Its lane is the one that the event had then, and may have left since. A marker has no
 * id, so its arguments have its lane and its time, and its rank among the markers that share those. */
#define EVENT_ARGUMENT_FIELDS(X) \
    X(DELTA(ID_OF(EVENTS)), event_id, "NULL for a marker's") \
    X(TEXT, key, "An event may have one key several times") \
    X(ENUM("integer", "real", "text"), type, "") \
    X(INTEGER, integer, "") \
    X(REAL, real, "") \
    X(TEXT, text, "") \
    X(OPTIONAL(INTEGER), marker_rank, "1 for the lane's first marker at that time; NULL for an event's")
TIMED_STREAM(EVENT_ARGUMENTS, 54, "event_arguments", EventArgumentRow, EVENT_ARGUMENT_FIELDS,
    .lanes = STREAM_LANES, .things = "arguments",
    .cure = "a title reports them with tickscope_argument_integer, _real and _text")

#define FIBER_CURE "a title reports them with tickscope_fiber_enter and tickscope_fiber_leave"

/* From a fiber's enter to its leave, on the fiber's lane. */
#define FIBER_RUN_FIELDS(X) \
    X(TEXT, name, "The fiber's") \
    X(DELTA(ADDRESS), fiber, "The id that the title gave") \
    X(ID_OF(THREADS), thread_id, "That ran it")
TIMED_STREAM(FIBER_RUNS, 55, "fiber_runs", FiberRunRow, FIBER_RUN_FIELDS, .lanes = STREAM_LANES,
    .is_shown = true, .label = "thread_id", .things = "fibers", .cure = FIBER_CURE)

/* The same stretch again, on the lane of its thread. */
#define THREAD_FIBER_FIELDS(X) \
    X(TEXT, name, "The fiber's") \
    X(DELTA(ID_OF(LANES)), fiber_lane_id, "That has the fiber's events")
TIMED_STREAM(THREAD_FIBERS, 56, "thread_fibers", ThreadFiberRow, THREAD_FIBER_FIELDS,
    .lanes = STREAM_THREADS, .is_shown = true, .label = "name", .things = "fibers",
    .cure = FIBER_CURE)
// clang-format on
