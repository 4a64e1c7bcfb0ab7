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

typedef struct StepList {
    Table *table;
    const Filter *filter;
    PathStep pending; /* grows while the next steps differ only in their event */
} StepList;

static void add_pending(StepList *list)
{
    const PathStep *step = &list->pending;
    if (step->span.duration_ns > 0 && list->table->row_count < STEP_LIMIT)
        TABLE_ADD(list->table, cell_time(list->filter, step->span.start_ns),
                  cell_integer(step->span.duration_ns),
                  cell_text(step_lane_label(list->filter, step)),
                  cell_text(step_kind_name(step->kind)), cell_integer(step->depth),
                  cell_id(step->span.lane), cell_id(step_hidden_process(list->filter, step)));
}

static void add_step(const PathStep *step, void *context)
{
    StepList *list = context;
    PathStep *pending = &list->pending;
    if (!step_is_on_path(step))
        return;
    if (step->kind == pending->kind && step->span.lane == pending->span.lane &&
        step->queue_id == pending->queue_id) {
        pending->span.duration_ns += step->span.duration_ns;
        return;
    }
    add_pending(list);
    *pending = *step;
}

static Table *run(const Filter *filter, GError **error)
{
    EventRow event;
    if (!subject_choose(filter, &event, error))
        return NULL;
    StepList list = {.table = TABLE_NEW(columns), .filter = filter};
    critical_path_walk(filter, &event.span, add_step, &list);
    add_pending(&list);
    if (list.table->row_count == STEP_LIMIT)
        table_note(list.table, "These are the first %d steps; choose a shorter event.", STEP_LIMIT);
    return list.table;
}

const View critical_path_view = {.name = "critical-path",
                                 .summary = "What an event was waiting on, step by step",
                                 .parameters = PARAMETERS(SUBJECT_PARAMETERS),
                                 .text_row_limit = 50,
                                 .run = run};
