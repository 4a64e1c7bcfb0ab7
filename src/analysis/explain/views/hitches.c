/* The frames that took far longer than usual, each with the cause at the end of its waits. */
#include "analysis/events/event.h"
#include "analysis/explain/explanation.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

#define HITCH_RATIO 2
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
};

static void add_hitch(Table *table, const Filter *filter, const EventRow *frame,
                      const Typical *typical)
{
    g_autoptr(Explanation) explanation = explanation_new(filter, frame, typical);
    int cause = TABLE_ROOT;
    for (int child; (child = explanation_worst_child(explanation, cause)) >= 0;)
        cause = child;
    if (cause == TABLE_ROOT)
        return;
    const Part *part = explanation_part(explanation, cause);
    const char *words = explanation_describe(filter, explanation, part);
    if (part->longest.kind == STEP_CORE_TAKEN) {
        part = explanation_part(explanation, part->parent);
        words = label_printf(filter, "ready, but %s", words);
    }
    if (part->longest.span.lane != frame->span.lane)
        words = label_printf(
            filter, "%s: %s",
            part->longest.span.lane ? label_thread(filter, part->longest.span.lane) : "GPU", words);
    TABLE_ADD(table, cell_text(event_full_name(filter, STREAM_EVENTS, frame)),
              cell_time(filter, frame->span.start_ns), cell_integer(frame->span.duration_ns),
              cell_integer(typical->duration_ns), cell_integer(part->duration_ns), cell_text(words),
              cell_text(step_kind_name(part->longest.kind)), cell_integer(frame->id),
              cell_integer(frame->span.lane));
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    FrameSet frames = frame_set_choose(filter, filter_text(filter, "event"));
    Longest slowest = longest_start(filter, sizeof(EventRow));
    g_autoptr(GArray) rows = slowest.rows;
    slowest.wanted = MIN(slowest.wanted, HITCH_LIMIT);
    frame_set_find_slowest(&frames, filter, &slowest);

    Table *table = TABLE_NEW(columns);
    if (rows->len == 0)
        return frame_set_explain_absence(&frames, filter, table);
    Typical typical = {0};
    const char *typical_format = NULL;
    for (guint i = 0; i < rows->len && !filter_cancelled(filter); i++) {
        const EventRow *frame = &g_array_index(rows, EventRow, i);
        const char *format = capture_site(filter->capture, frame->site_id)->format;
        if (g_strcmp0(format, typical_format) != 0)
            typical = subject_typical(filter, frame);
        typical_format = format;
        if (typical.count && frame->span.duration_ns / HITCH_RATIO > typical.duration_ns)
            add_hitch(table, filter, frame, &typical);
    }
    if (table->row_count == 0)
        table_note(table, "No frame took %d times as long as a typical one.", HITCH_RATIO);
    return table;
}

const View hitches_view = {.name = "hitches",
                           .summary = "The frames that took over twice as long as usual, and why",
                           .parameters = PARAMETERS(FRAME_SET_PARAMETER),
                           .text_row_limit = 20,
                           .run = run};
