#include "analysis/explain/subject.h"

#include "analysis/events/event.h"
#include "analysis/query/distribution.h"
#include "analysis/query/tally.h"
#include "base/error.h"

static bool keep_slowest(const EventTotal *total, void *context)
{
    EventRow *slowest = context;
    if (!slowest->id || total->longest.span.duration_ns > slowest->span.duration_ns) {
        *slowest = total->longest;
        slowest->more_arguments = NULL;
    }
    return true;
}

/* The main thread is what the user waited for, unless it has gone. */
static int64_t first_thread_of_title(const Filter *filter)
{
    int64_t first_id = 0;
    for (guint i = 0; i < filter->thread_ids->len; i++) {
        const ThreadRow *thread = capture_thread(filter->capture, id_set_at(filter->thread_ids, i));
        const ProcessRow *process = capture_process(filter->capture, thread->process_id);
        if (process->is_title && thread->tid == process->pid)
            return thread->id;
        first_id = first_id ? first_id : thread->id;
    }
    return first_id;
}

bool subject_choose(const Filter *filter, EventRow *event, GError **error)
{
    *event = (EventRow){0};
    int64_t id = filter_number(filter, "event-id");
    if (filter_text(filter, "event-id"))
        return event_find(filter->capture, id, event) ||
               error_set(error, "no event has the id %ld; \"tickscope query\" gives each event_id",
                         id);

    FrameSet frames = frame_set_choose(filter, filter_text(filter, "event"));
    frame_set_visit(&frames, filter, keep_slowest, event);
    if (event->id)
        return true;
    if (frames.pattern)
        return error_set(error,
                         "no event matches \"%s\"; \"tickscope report FILE events\" lists "
                         "them, and --process adds other processes'",
                         frames.pattern);

    const ThreadRow *thread = capture_thread(filter->capture, first_thread_of_title(filter));
    int64_t start_ns = CLAMP(thread->start_ns, filter->from_ns, filter->to_ns);
    int64_t end_ns =
        CLAMP(thread->end_ns ? thread->end_ns : filter->to_ns, start_ns, filter->to_ns);
    event->span = (Span){thread->id, start_ns, end_ns - start_ns};
    return thread->id ||
           error_set(error, "there is no thread to explain; see \"tickscope report FILE threads\"");
}

typedef struct Search {
    Capture *capture;
    const EventRow *subject;
    const char *format;
    Distribution durations;
    int64_t median_ns;
    Typical typical;
} Search;

static bool is_like(const Search *search, const EventRow *event)
{
    return event->id != search->subject->id && !event->truncated &&
           (event->site_id == search->subject->site_id ||
            g_str_equal(capture_site(search->capture, event->site_id)->format, search->format));
}

static bool add_duration(const EventTotal *total, void *context)
{
    Search *search = context;
    if (is_like(search, &total->longest))
        distribution_add(&search->durations, total);
    return true;
}

static int64_t distance_ns(const Search *search, const Span *span)
{
    return ABS(span->duration_ns - search->median_ns);
}

static bool offer_as_typical(const EventTotal *total, void *context)
{
    Search *search = context;
    Typical *typical = &search->typical;
    if (!is_like(search, &total->longest))
        return true;
    /* Of only a few instances, the half that lies nearest to the median is taken as typical. */
    int wanted = CLAMP(search->durations.count / 2, 1, TYPICAL_COUNT);
    int place = typical->count;
    for (; place > 0 && distance_ns(search, &total->longest.span) <
                            distance_ns(search, &typical->spans[place - 1]);
         place--) {
        if (place < wanted)
            typical->spans[place] = typical->spans[place - 1];
    }
    if (place < wanted)
        typical->spans[place] = total->longest.span;
    typical->count = MIN(typical->count + 1, wanted);
    return true;
}

Typical subject_typical(const Filter *filter, const EventRow *event)
{
    Capture *capture = filter->capture;
    if (!event->id)
        return (Typical){0};
    g_autoptr(GArray) lanes = id_set_new();
    int64_t process_id = capture_thread(capture, event->span.lane)->process_id;
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_THREADS); id++) {
        if (capture_thread(capture, id)->process_id == process_id)
            id_set_add(lanes, id);
    }
    Selection selection = {STREAM_EVENTS, 0, TIME_LIMIT_NS, (const int64_t *)lanes->data,
                           lanes->len,    0};
    Search search = {.capture = capture,
                     .subject = event,
                     .format = capture_site(capture, event->site_id)->format};
    FrameSet likes = frame_set_choose(filter, search.format);
    selection.kind = frame_set_selection(&likes, filter).kind;
    tally_events(filter, &selection, add_duration, &search);
    if (search.durations.count > 0) {
        search.median_ns = distribution_percentile(&search.durations, 50);
        tally_events(filter, &selection, offer_as_typical, &search);
    }
    distribution_clear(&search.durations);

    double sum_ns = 0;
    for (int i = 0; i < search.typical.count; i++)
        sum_ns += search.typical.spans[i].duration_ns;
    search.typical.duration_ns = sum_ns / MAX(search.typical.count, 1);
    return search.typical;
}
