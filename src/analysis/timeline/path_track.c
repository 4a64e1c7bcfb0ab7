/* The track of an event's critical path. A lane is the event's id. */
#include "analysis/events/event.h"
#include "analysis/explain/cause.h"
#include "analysis/timeline/lookup.h"
#include "analysis/timeline/tracks.h"

/* The rows. */
enum {
    ROW_WHO,
    ROW_WHAT,
    ROW_CAUSE /* one box, over the whole event; its subject is the cause's longest step */
};

typedef struct Drawing {
    Track *track;
    int64_t event_id;
    PathStep who; /* grows while the steps stay on one thread or queue */
} Drawing;

/* Places in the viewer's palette: running and ready are as in a thread's states. */
static int64_t color_of(const PathStep *step)
{
    static const int64_t colors[] = {
        [STEP_RUNNING] = 2,   [STEP_READY] = 1,     [STEP_FOR_DISK] = 5,  [STEP_IN_FILE] = 5,
        [STEP_FOR_TIMER] = 7, [STEP_FOR_OTHER] = 3, [STEP_ON_GPU] = 6,    [STEP_IN_DRIVER] = 3,
        [STEP_FOR_LOCK] = 3,  [STEP_QUEUED] = 1,    [STEP_SUSPENDED] = 4, [STEP_UNKNOWN] = 4};
    return colors[step->kind];
}

/* The thread whose state a click on the step selects; 0 if that is not known. */
static int64_t thread_with_state(const Track *track, const Span *step)
{
    ThreadStateRow state;
    return lookup_state(track->filter->capture, step->lane, step->start_ns, &state) ? step->lane
                                                                                    : 0;
}

static void add_box(const Drawing *drawing, int row, const PathStep *step)
{
    if (step->span.duration_ns == 0)
        return;
    Summary summary = {.span = step->span, .count = 1, .busy_ns = step->span.duration_ns};
    Subject *subject =
        strip_add(track_strip(drawing->track, drawing->event_id, row), &summary, &step->span);
    if (!subject)
        return;
    subject->thread_id = thread_with_state(drawing->track, &step->span);
    subject->color = row == ROW_WHAT ? color_of(step) : step->depth ? 4 : 0;
    subject->attachment =
        g_string_chunk_insert_len(drawing->track->attachments, (const char *)step, sizeof *step);
}

static void add_step(const PathStep *step, void *context)
{
    Drawing *drawing = context;
    if (!step_is_on_path(step))
        return;
    add_box(drawing, ROW_WHAT, step);
    if (drawing->who.span.duration_ns > 0 && step->span.lane == drawing->who.span.lane &&
        step->queue_id == drawing->who.queue_id) {
        drawing->who.span.duration_ns += step->span.duration_ns;
        return;
    }
    add_box(drawing, ROW_WHO, &drawing->who);
    drawing->who = *step;
}

static void add_cause(Track *track, const EventRow *event)
{
    g_autoptr(Likes) likes = likes_of_event(track->filter, event);
    g_autoptr(Causes) causes = causes_new(track->filter, event, likes);
    g_autoptr(Sightings) sightings = sightings_new(track->filter);
    const char *words = causes_describe(causes, sightings, true);
    Summary summary = {.span = event->span, .count = 1, .busy_ns = event->span.duration_ns};
    Strip *strip = track_strip(track, event->id, ROW_CAUSE);
    const PathStep *longest = words ? &g_array_index(causes->list, Cause, 0).part->longest : NULL;
    Subject *subject = longest ? strip_add(strip, &summary, &longest->span) : NULL;
    if (subject) {
        subject->thread_id = thread_with_state(track, &longest->span);
        subject->color = color_of(longest);
        subject->attachment = g_string_chunk_insert(track->attachments, words);
    }
    strip_settle(strip);
}

static void collect_path(Track *track)
{
    const Filter *filter = track->filter;
    for (guint i = 0; i < track->lanes->len; i++) {
        EventRow event;
        if (!event_find(filter->capture, id_set_at(track->lanes, i), &event))
            continue;
        Span shown = {event.span.lane, MAX(event.span.start_ns, filter->from_ns),
                      filter_overlap_ns(filter, &event.span)};
        Drawing drawing = {.track = track, .event_id = event.id};
        critical_path_walk(filter, &shown, add_step, &drawing);
        add_box(&drawing, ROW_WHO, &drawing.who);
        strip_settle(track_strip(track, event.id, ROW_WHO));
        strip_settle(track_strip(track, event.id, ROW_WHAT));
        if (shown.duration_ns > 0)
            add_cause(track, &event);
    }
}

static void describe_step(const Track *track, const Strip *strip, const Box *box, GString *name)
{
    if (strip->row == ROW_CAUSE) {
        g_string_assign(name, (const char *)box->subject.attachment);
        return;
    }
    Part part = {.has_one_name = true};
    memcpy(&part.longest, box->subject.attachment, sizeof part.longest);
    g_string_assign(name, strip->row == ROW_WHO
                              ? step_lane_label(track->filter, &part.longest)
                              : explanation_describe(track->filter, &(Explanation){0}, &part));
}

const TrackKind path_track = {collect_path, describe_step, NULL};
