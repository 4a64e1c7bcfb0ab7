#include "analysis/explain/subject.h"

#include "analysis/events/event.h"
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
