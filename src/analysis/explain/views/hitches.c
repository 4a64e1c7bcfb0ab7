/* The frames that took far longer than their neighbours, each with its causes. */
#include "analysis/events/event.h"
#include "analysis/events/newest_frames.h"
#include "analysis/explain/cause.h"
#include "analysis/query/view.h"

#define HITCH_LIMIT 50

static const Column columns[] = {
    {"name", "Frame", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"typical", "Typical", COLUMN_DURATION, COLUMN_EXTRA},
    {"cause_time", "Of that", COLUMN_DURATION, COLUMN_SHOWN},
    {"cause", "Cause", COLUMN_TEXT, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_EXTRA},
    {"event_id", "Event id", COLUMN_ID, COLUMN_LINK},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"cause_thread_id", "Cause's thread id", COLUMN_ID, COLUMN_LINK},
};

static void add_hitch(Table *table, const Causes *causes, Sightings *sightings)
{
    const Filter *filter = causes->tree->filter;
    const EventRow *frame = &causes->explanation->event;
    const Cause *first = causes->list->len ? &g_array_index(causes->list, Cause, 0) : NULL;
    TABLE_ADD(table, cell_text(event_full_name(filter, STREAM_EVENTS, frame)),
              cell_time(filter, frame->span.start_ns), cell_integer(frame->span.duration_ns),
              cell_integer(causes->explanation->typical.duration_ns),
              first ? cell_integer(first->amount.duration_ns) : cell_null(),
              cell_text(causes_describe(causes, sightings, false)),
              cell_text(first ? step_kind_name(first->part->longest.kind) : NULL),
              cell_integer(frame->id), cell_integer(frame->span.lane),
              cell_id(first ? first->part->longest.span.lane : 0));
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    bool takes_newest = filter_number(filter, "newest");
    FrameSet frames = newest_frames_choose(filter);
    g_autoptr(Likes) likes =
        (takes_newest ? likes_of_newest_frames : likes_of_frames)(filter, &frames);
    Table *table = TABLE_NEW(columns);
    if (likes->events->len == 0)
        return frame_set_explain_absence(&frames, filter, table);

    Longest page = longest_start(filter, sizeof(EventRow));
    g_array_unref(page.rows);
    g_autoptr(GArray) hitches =
        (takes_newest ? likes_newest_hitches : likes_hitches)(likes, filter);
    g_autoptr(Sightings) sightings = sightings_new(filter);
    guint count = MIN(hitches->len, MIN(page.wanted, HITCH_LIMIT));
    for (guint i = 0; i < count && !filter_cancelled(filter); i++) {
        g_autoptr(Causes) causes = causes_new(filter, &g_array_index(hitches, EventRow, i), likes);
        /* Whether a function is seen only in a hitch takes all frames to tell. */
        add_hitch(table, causes, takes_newest ? NULL : sightings);
    }
    if (hitches->len == 0)
        table_note(table, "No frame took %d times as long as its neighbours.", HITCH_RATIO);
    else if (count == HITCH_LIMIT && count < hitches->len)
        table_note(table, "These are the longest %u of %u hitches; --from and --to choose others.",
                   count, hitches->len);
    return table;
}

const View hitches_view = {
    .name = "hitches",
    .summary = "The frames that took over twice as long as their neighbours, and why",
    .parameters = PARAMETERS(FRAME_SET_PARAMETER, NEWEST_PARAMETER),
    .text_row_limit = 20,
    .run = run};
