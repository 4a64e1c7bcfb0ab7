/* Reads timed streams: row by row, merged for a zoomed-out picture, or as totals.
 * Each reads only the chunks that it needs. Times in rows lie between 0 and TIME_LIMIT_NS; every
 * other field comes from the file unchecked. */
#pragma once

#include "base/compare.h"
#include "store/read/capture.h"
#include "store/streams/schema.h"

#define TIME_LIMIT_NS (INT64_C(1) << 61)

/* Selects the rows that touch the closed range: start <= to_ns and end >= from_ns. */
typedef struct Selection {
    StreamKind kind;
    int64_t from_ns;
    int64_t to_ns;
    const int64_t *lanes; /* ascending; NULL for all lanes */
    size_t lane_count;
    int64_t id; /* for events: only the one with this id; 0 for all */
} Selection;

static inline Selection selection_of_all(StreamKind kind)
{
    return (Selection){.kind = kind, .to_ns = TIME_LIMIT_NS};
}

typedef struct Scan Scan;

/* Copies the selection. Several scans of a capture may be open at once. */
Scan *scan_new(Capture *capture, const Selection *selection);
void scan_free(Scan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)

/* The next row by start time, parents before their children, unless the stream `is_unordered`;
 * NULL at the end. It is valid until the next call. */
const void *scan_next(Scan *scan);

/* Stands for `count` neighbouring rows of one lane and one track. The track is an event's depth, a
 * thread state, a sample's core or a core run's process; other streams have one track. */
typedef struct Summary {
    Span span; /* from the first start to the last end */
    int64_t count;
    int64_t busy_ns; /* the sum of the durations */
    double low;      /* of a counter's values */
    double high;
} Summary;

/* `longest` is the longest of the rows. Both last for the call. Return false to stop. */
typedef bool SummaryVisitor(const Summary *summary, const void *longest, void *context);

/* Visits summaries that cover each selected row once, in no particular order. One that stands for
 * several rows spans at most twice `resolution_ns`, and may reach that far outside the range. Many
 * are finer, so a caller that draws merges them further. The work is bounded by the range over the
 * resolution, and not by the number of rows. */
void scan_summaries(Capture *capture, const Selection *selection, int64_t resolution_ns,
                    SummaryVisitor *visit, void *context);

/* How many rows and summaries scan_summaries would decode for that, from the index alone. */
int64_t scan_summaries_cost(Capture *capture, const Selection *selection, int64_t resolution_ns);

/* Events of at least this length are never folded into a total with others. */
#define EVENT_TOTAL_SINGLE_NS 1000000

/* Stands for `count` events of one thread, site and depth, whose durations differ by under 25%. */
typedef struct EventTotal {
    Span span; /* from the first start to the last end */
    int64_t count;
    int64_t duration_ns; /* these three are sums */
    int64_t children_ns;
    int64_t stall_ns;
    int64_t shortest_ns;
    EventRow longest;
} EventTotal;

typedef bool EventTotalVisitor(const EventTotal *total, void *context);

/* For events or calls. Visits totals that cover each selected one once, in no particular order.
 * Only busy stretches that lie wholly in the range have stored totals; elsewhere each event comes
 * with a count of 1. */
void scan_event_totals(Capture *capture, const Selection *selection, EventTotalVisitor *visit,
                       void *context);
