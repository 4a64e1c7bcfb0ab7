/* What a view is asked about: a range of time, processes, threads and its own parameters.
 *
 * It is made from one map of names to text, whether that came from options or from a URL. Every
 * view takes `range_parameters` and `filter_parameters`. */
#pragma once

#include <stdatomic.h>

#include "analysis/query/id_set.h"
#include "analysis/table/table.h"
#include "base/parameter.h"
#include "store/read/lanes.h"
#include "store/read/scan.h"

typedef enum Grouping {
    GROUP_BY_THREADS,
    GROUP_BY_CORES,
    GROUP_BY_CORES_THEN_THREADS,
    GROUP_BY_NOTHING
} Grouping;

typedef struct Filter {
    Capture *capture;
    int64_t origin_ns; /* the capture's start */
    int64_t from_ns;   /* absolute, as in rows; the whole capture unless narrowed */
    int64_t to_ns;
    GArray *process_ids; /* an id set: the visible processes, with the title always in */
    GArray *thread_ids;  /* an id set: the chosen threads of those, or all of theirs */
    GArray *lane_ids;    /* an id set: those threads, and their other lanes that can hold events */
    GArray *counter_ids; /* an id set: the counters of those */
    Grouping grouping;
    const atomic_bool *cancel;
    struct TableStream *stream; /* where the view may write its rows as they come; or NULL */

    Options options;
    struct Labels *labels;
    GHashTable *visible_rows; /* what filter_visible_rows has returned, by dictionary */
} Filter;

/* from, to, process and thread, with which several commands narrow a capture too. */
extern const Parameter range_parameters[];
/* process-id, thread-id, group, sort, match, offset and limit. */
extern const Parameter filter_parameters[];

/* Checks every option against those two tables and `parameters`, which go first. `options`,
 * `parameters` and `cancel` may be NULL. */
Filter *filter_new(Capture *capture, const Parameter *parameters, GHashTable *options,
                   const atomic_bool *cancel, GError **error);
void filter_free(Filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

/* A parameter's value, or its fallback, or NULL. */
const char *filter_text(const Filter *filter, const char *name);

/* Its number, as parameter_parse gives it; 0 if it has no value. */
int64_t filter_number(const Filter *filter, const char *name);

/* The rows of a timed stream in the range, on the chosen threads or the other visible lanes.
 * For core runs and losses it has all lanes. Valid as long as the filter. */
Selection filter_selection(const Filter *filter, StreamKind kind);
Scan *filter_scan(const Filter *filter, StreamKind kind);

/* An id set of a dictionary's rows, such as queues, that belong to a visible process or to none. */
const GArray *filter_visible_rows(const Filter *filter, StreamKind dictionary);

/* The rows in the range on the lanes of an id set. Valid as long as the set. */
static inline Selection filter_lane_selection(const Filter *filter, StreamKind kind,
                                              const GArray *lanes)
{
    return (Selection){
        kind, filter->from_ns, filter->to_ns, (const int64_t *)lanes->data, lanes->len, 0};
}

/* Selects what one lane has in a closed range. `lane` must last until the scan has begun. */
static inline Selection selection_of_lane(StreamKind kind, const int64_t *lane, int64_t from_ns,
                                          int64_t to_ns)
{
    return (Selection){
        .kind = kind, .from_ns = from_ns, .to_ns = to_ns, .lanes = lane, .lane_count = 1};
}

/* The rows that touch `span`, on its lane. Valid as long as the span. */
static inline Selection selection_of_span(StreamKind kind, const Span *span)
{
    return (Selection){kind, span->start_ns, span_end_ns(span), &span->lane, 1, 0};
}

/* How much of the range lies in the capture. */
int64_t filter_length_ns(const Filter *filter);

/* How much of `span` lies in the range. */
int64_t filter_overlap_ns(const Filter *filter, const Span *span);

static inline bool filter_has_process(const Filter *filter, int64_t process_id)
{
    return id_set_has(filter->process_ids, process_id);
}

static inline bool filter_has_thread(const Filter *filter, int64_t thread_id)
{
    return id_set_has(filter->thread_ids, thread_id);
}

/* Long loops ask this and stop; view_run then throws their table away. */
static inline bool filter_cancelled(const Filter *filter)
{
    return filter->cancel && atomic_load_explicit(filter->cancel, memory_order_relaxed);
}

/* A cell of COLUMN_TIME, from an absolute time. */
static inline Cell cell_time(const Filter *filter, int64_t time_ns)
{
    return cell_integer((int64_t)((uint64_t)time_ns - filter->origin_ns));
}
