#include "analysis/events/frame_set.h"

#include "analysis/events/event_groups.h"
#include "analysis/query/pattern.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"
#include "store/event_names/frame.h"
#include "store/streams/rows_gpu.h"

#define HUGE_EVENT_COUNT 5000000

static double likelihood_of(Capture *capture, const EventGroup *group)
{
    const ThreadRow *thread = capture_thread(capture, group->owner_id);
    const ProcessRow *process = capture_process(capture, thread->process_id);
    if (!group->format || !process->is_title)
        return 0;
    return frame_likelihood(group->format, group->count, group->duration_ns,
                            thread->tid == process->pid);
}

/* The frames between presents that match `pattern`, or with NULL the title's. */
static FrameSet find_presents(const Filter *filter, const char *pattern)
{
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_GPU_FRAMES);
    for (const EventRow *frame; (frame = scan_next(scan));) {
        int64_t process_id = capture_lane(filter->capture, frame->span.lane).process_id;
        const char *format = capture_site(filter->capture, frame->site_id)->format;
        if (pattern)
            return (FrameSet){pattern, 0,
                              g_str_equal(pattern, format) || g_str_equal(pattern, "Present *")};
        if (capture_process(filter->capture, process_id)->is_title)
            return (FrameSet){format, frame->span.lane, true};
    }
    return (FrameSet){.pattern = pattern};
}

FrameSet frame_set_choose(const Filter *filter, const char *pattern)
{
    FrameSet presents = find_presents(filter, pattern);
    if (pattern)
        return presents;
    FrameSet frames = {0};
    bool is_huge = capture_row_count(filter->capture, STREAM_EVENTS) > HUGE_EVENT_COUNT;
    g_autoptr(GArray) groups = event_groups_new(
        filter, STREAM_EVENTS, NULL, EVENT_GROUPS_BY_THREAD | (is_huge ? EVENT_GROUPS_ROUGHLY : 0));
    double best = 0;
    for (guint i = 0; i < groups->len; i++) {
        const EventGroup *group = &g_array_index(groups, EventGroup, i);
        double likelihood = likelihood_of(filter->capture, group);
        if (likelihood > best) {
            best = likelihood;
            frames = (FrameSet){group->format, group->owner_id, false};
        }
    }
    bool has_frames = frames.pattern && text_holds(frames.pattern, "frame");
    return presents.are_presents && !has_frames ? presents : frames;
}

Selection frame_set_selection(const FrameSet *frames, const Filter *filter)
{
    StreamKind kind = frames->are_presents ? STREAM_GPU_FRAMES : STREAM_EVENTS;
    return frames->thread_id
               ? selection_of_lane(kind, &frames->thread_id, filter->from_ns, filter->to_ns)
               : filter_selection(filter, kind);
}

typedef struct Sieve {
    EventPattern *pattern;
    EventTotalVisitor *visit;
    void *context;
} Sieve;

static bool sift(const EventTotal *total, void *context)
{
    const Sieve *sieve = context;
    return total->count <= 0 || !event_pattern_matches(sieve->pattern, &total->longest) ||
           sieve->visit(total, sieve->context);
}

void frame_set_visit(const FrameSet *frames, const Filter *filter, EventTotalVisitor *visit,
                     void *context)
{
    if (!frames->pattern)
        return;
    g_autoptr(EventPattern) pattern = event_pattern_new(filter->capture, frames->pattern);
    Selection selection = frame_set_selection(frames, filter);
    Sieve sieve = {pattern, visit, context};
    if (event_pattern_suits_totals(pattern, &selection))
        tally_events(filter, &selection, sift, &sieve);
    else
        tally_events_singly(filter, &selection, sift, &sieve);
}

static bool offer(const EventTotal *total, void *context)
{
    Longest *slowest = context;
    EventRow *copy = longest_offer(slowest, &total->longest);
    if (copy)
        copy->more_arguments = NULL;
    slowest->offered = sum_of(slowest->offered, total->count - 1);
    return true;
}

void frame_set_find_slowest(const FrameSet *frames, const Filter *filter, Longest *slowest)
{
    frame_set_visit(frames, filter, offer, slowest);
    longest_finish(slowest);
}

Table *frame_set_explain_absence(const FrameSet *frames, const Filter *filter, Table *table)
{
    if (table->row_count > 0 || capture_row_count(filter->capture, STREAM_EVENTS) == 0)
        return view_explain_absence(filter, STREAM_EVENTS, table);
    if (frames->pattern)
        table_note(table, "No event matches \"%s\" here; the view \"events\" lists them.",
                   frames->pattern);
    else
        table_note(table, "No event of the title repeats like a frame here; --event names one.");
    return table;
}
