/* What follows from an event's row: its name, its times and its parent. */
#pragma once

#include "analysis/events/fiber.h"
#include "analysis/query/filter.h"

/* Whether the capture knows when threads were off their cores. */
static inline bool has_scheduling(const Capture *capture)
{
    return capture_row_count(capture, STREAM_THREAD_STATES) > 0;
}

/* Whether no sample was taken while a thread ran in the kernel. */
static inline bool samples_exclude_kernel(Capture *capture)
{
    return capture_metadata(capture, "exclude_kernel") != NULL;
}

static inline int64_t event_stall_ns(const EventRow *event)
{
    return CLAMP(event->stall_ns, 0, event->span.duration_ns);
}

static inline int64_t event_execution_ns(const EventRow *event)
{
    return event->span.duration_ns - event_stall_ns(event);
}

static inline int64_t event_self_ns(const EventRow *event)
{
    return event->span.duration_ns - CLAMP(event->children_ns, 0, event->span.duration_ns);
}

/* What each list of single events shows, and one event's cells for them. */
// clang-format off
#define EVENT_COLUMNS                                                                              \
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},                                                 \
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},                                       \
    {"execution", "Execution", COLUMN_DURATION, COLUMN_SHOWN},                                     \
    {"stall", "Stall", COLUMN_DURATION, COLUMN_SHOWN},                                             \
    {"self", "Self", COLUMN_DURATION, COLUMN_SHOWN},                                               \
    {"truncated", "Unfinished", COLUMN_FLAG, COLUMN_EXTRA},                                        \
    {"event_id", "Event id", COLUMN_ID, COLUMN_LINK},                                              \
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK}
#define EVENT_CELLS(filter, event)                                                                 \
    cell_time(filter, (event)->span.start_ns),                                                     \
    cell_integer((event)->span.duration_ns),                                                       \
    cell_if(lane_has_stalls((filter)->capture, (event)->span.lane),                                \
            cell_integer(event_execution_ns(event))),                                              \
    cell_if(lane_has_stalls((filter)->capture, (event)->span.lane),                                \
            cell_integer(event_stall_ns(event))),                                                  \
    cell_integer(event_self_ns(event)),                                                            \
    cell_integer((event)->truncated != 0),                                                         \
    cell_integer((event)->id),                                                                     \
    cell_integer((event)->span.lane)
// clang-format on

/* Replaces the contents of `name`, and returns them. */
const char *event_name(Capture *capture, const EventRow *event, GString *name);
const char *marker_name(Capture *capture, const MarkerRow *marker, GString *name);

/* Such as "warning"; NULL for a marker that is no log. */
const char *marker_level_name(const Filter *filter, const MarkerRow *marker);

/* The name of a copied event, whose further arguments are read again if it has any. It lasts as
 * long as the filter. */
const char *event_full_name(const Filter *filter, StreamKind kind, const EventRow *copy);

/* Copies the row with this id from a stream that nests, without its further arguments. */
bool nested_row_find(Capture *capture, StreamKind kind, int64_t id, void *copy, size_t size_bytes);

/* The same for an event, or a frame between presents. */
bool event_find(Capture *capture, int64_t id, EventRow *event);

/* The id of the innermost event on a lane at that moment, or 0. */
int64_t event_id_at(Capture *capture, int64_t lane_id, int64_t time_ns);

/* The name of the innermost event that holds the middle of `span` on its thread, or NULL. It
 * replaces the contents of `name`. */
const char *event_name_around(Capture *capture, const Span *span, GString *name);

/* Finds parents, for events that come in a scan's order. */
typedef struct Ancestry Ancestry;

Ancestry *ancestry_new(void);
void ancestry_free(Ancestry *ancestry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ancestry, ancestry_free)

/* Returns the id of the event's parent, or 0 if it has none. */
int64_t ancestry_add(Ancestry *ancestry, const EventRow *event);
