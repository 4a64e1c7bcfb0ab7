/* The steps of an event's critical path in order of time: at each instant, the thread that the
 * event was really waiting on. */
#include "analysis/explain/critical_path.h"
#include "analysis/events/event.h"
#include "analysis/explain/subject.h"
#include "analysis/query/view.h"

#define STEP_LIMIT 20000

static const Column columns[] = {
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"waits", "Waits deep", COLUMN_COUNT, COLUMN_SHOWN},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"hidden_process_id", "Hidden process id", COLUMN_ID, COLUMN_LINK},
};

typedef struct Listing {
    Table *table;
    const Filter *filter;
    PathStep pending; /* grows while the next steps differ only in their event */
} Listing;

static void add_pending(Listing *listing)
{
    const PathStep *step = &listing->pending;
    if (step->span.duration_ns > 0 && listing->table->row_count < STEP_LIMIT)
        TABLE_ADD(listing->table, cell_time(listing->filter, step->span.start_ns),
                  cell_integer(step->span.duration_ns),
                  cell_text(step_lane_label(listing->filter, step)),
                  cell_text(step_kind_name(step->kind)), cell_integer(step->depth),
                  cell_id(step->span.lane), cell_id(step_hidden_process(listing->filter, step)));
}

static void add_step(const PathStep *step, void *context)
{
    Listing *listing = context;
    PathStep *pending = &listing->pending;
    if (!step_is_on_path(step))
        return;
    if (step->kind == pending->kind && step->span.lane == pending->span.lane &&
        step->queue_id == pending->queue_id) {
        pending->span.duration_ns += step->span.duration_ns;
        return;
    }
    add_pending(listing);
    *pending = *step;
}

static Table *run(const Filter *filter, GError **error)
{
    EventRow event;
    if (!subject_choose(filter, &event, error))
        return NULL;
    Listing listing = {.table = TABLE_NEW(columns), .filter = filter};
    critical_path_walk(filter, &event.span, add_step, &listing);
    add_pending(&listing);
    if (listing.table->row_count == STEP_LIMIT)
        table_note(listing.table, "These are the first %d steps; choose a shorter event.",
                   STEP_LIMIT);
    return listing.table;
}

static const Parameter parameters[] = {SUBJECT_PARAMETERS, {0}};

const View critical_path_view = {.name = "critical-path",
                                 .summary = "What an event was waiting on, step by step",
                                 .parameters = parameters,
                                 .text_row_limit = 50,
                                 .run = run};
