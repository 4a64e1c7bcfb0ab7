/* The slowest frames, with what they spent their time on. */
#include "analysis/events/event.h"
#include "analysis/events/frame_set.h"
#include "analysis/explain/cause.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"name", "Frame", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"execution", "Execution", COLUMN_DURATION, COLUMN_SHOWN},
    {"stall", "Stall", COLUMN_DURATION, COLUMN_SHOWN},
    {"spent_on", "Spent on", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_EXTRA},
    {"truncated", "Unfinished", COLUMN_FLAG, COLUMN_EXTRA},
    {"event_id", "Event id", COLUMN_ID, COLUMN_LINK},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
};

/* Each description reads the frame's events, samples and waits. */
#define DESCRIBED_FRAME_COUNT 25

static const char *describe(const Filter *filter, const EventRow *frame, const Likes *likes,
                            Sightings *sightings)
{
    g_autoptr(Causes) causes = causes_new(filter, frame, likes);
    return causes_describe(causes, sightings, true);
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    FrameSet frames = frame_set_choose(filter, filter_text(filter, "event"));
    Longest slowest = longest_start(filter, sizeof(EventRow));
    g_autoptr(GArray) rows = slowest.rows;
    frame_set_find_slowest(&frames, filter, &slowest);

    Table *table = TABLE_NEW(columns);
    g_autoptr(Likes) likes = likes_of_frames(filter, &frames);
    g_autoptr(Sightings) sightings = sightings_new(filter);
    bool knows_stalls = has_scheduling(filter->capture);
    for (guint i = 0; i < rows->len && !filter_cancelled(filter); i++) {
        const EventRow *frame = &g_array_index(rows, EventRow, i);
        TABLE_ADD(
            table, cell_text(event_full_name(filter, STREAM_EVENTS, frame)),
            cell_time(filter, frame->span.start_ns), cell_integer(frame->span.duration_ns),
            cell_if(knows_stalls, cell_integer(event_execution_ns(frame))),
            cell_if(knows_stalls, cell_integer(event_stall_ns(frame))),
            cell_text(i < DESCRIBED_FRAME_COUNT ? describe(filter, frame, likes, sightings) : NULL),
            cell_text(label_lane(filter, frame->span.lane)), cell_integer(frame->truncated != 0),
            cell_integer(frame->id), cell_integer(frame->span.lane));
    }
    longest_explain(&slowest, filter, table, "frames");
    return frame_set_explain_absence(&frames, filter, table);
}

const View frames_view = {.name = "frames",
                          .summary = "The slowest frames, and what they spent their time on",
                          .parameters = PARAMETERS(FRAME_SET_PARAMETER),
                          .text_row_limit = 20,
                          .run = run};
