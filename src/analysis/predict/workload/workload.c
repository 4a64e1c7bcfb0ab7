#include "analysis/events/event.h"
#include "analysis/predict/workload/jobs.h"
#include "analysis/predict/workload/parts.h"
#include "analysis/query/id_map.h"
#include "base/each.h"
#include "base/error.h"

int workload_add_actor(Workload *workload, int64_t lane_id)
{
    Actor actor = {.lane_id = lane_id,
                   .process_id = capture_lane(workload->filter->capture, lane_id).process_id,
                   .is_queue = lane_dictionary(lane_id) == STREAM_GPU_QUEUES,
                   .waits = g_array_new(FALSE, FALSE, sizeof(Wait)),
                   .runs = g_array_new(FALSE, FALSE, sizeof(Run)),
                   .samples = g_array_new(FALSE, FALSE, sizeof(Sample)),
                   .scope_changes = g_array_new(FALSE, FALSE, sizeof(ScopeChange))};
    g_array_append_val(workload->actors, actor);
    g_hash_table_insert(workload->actors_of_lanes, GSIZE_TO_POINTER(lane_id),
                        GUINT_TO_POINTER(workload->actors->len));
    return (int)workload->actors->len - 1;
}

int workload_find_actor(const Workload *workload, int64_t lane_id)
{
    void *number = g_hash_table_lookup(workload->actors_of_lanes, GSIZE_TO_POINTER(lane_id));
    return GPOINTER_TO_INT(number) - 1;
}

Moment workload_moment(const Workload *workload, int64_t lane_id, int64_t absolute_ns)
{
    if (lane_dictionary(lane_id) == STREAM_LANES)
        lane_id = thread_at(workload->filter->capture, lane_id, absolute_ns);
    return (Moment){workload_find_actor(workload, lane_id), absolute_ns - workload->origin_ns};
}

static bool is_alive(const Workload *workload, Moment moment)
{
    const Actor *actor = moment.actor == NO_ACTOR ? NULL : workload_actor(workload, moment.actor);
    return actor && actor->runs->len && moment.time_ns >= actor->start_ns &&
           moment.time_ns <= actor->end_ns;
}

void workload_add_edge(Workload *workload, Edge edge)
{
    if (edge.readings && edge.from.actor != edge.to.actor && is_alive(workload, edge.from) &&
        is_alive(workload, edge.to) && edge.from.time_ns <= edge.to.time_ns)
        g_array_append_val(workload->edges, edge);
}

guint workload_frames_until(const Workload *workload, int64_t time_ns)
{
    return PARTITION_POINT(i, workload->frames->len,
                           workload_frame(workload, i)->start.time_ns <= time_ns);
}

const Frame *workload_frame_at(const Workload *workload, int64_t time_ns)
{
    guint count = workload_frames_until(workload, time_ns);
    const Frame *frame = count ? workload_frame(workload, count - 1) : NULL;
    return frame && time_ns <= frame->end.time_ns ? frame : NULL;
}

guint actor_find_wait(const Actor *actor, int64_t time_ns)
{
    return PARTITION_POINT(i, actor->waits->len, actor_wait(actor, i)->end_ns < time_ns);
}

guint actor_find_sample(const Actor *actor, int64_t time_ns)
{
    return PARTITION_POINT(i, actor->samples->len,
                           g_array_index(actor->samples, Sample, i).time_ns < time_ns);
}

bool actor_is_never_idle(const Actor *actor)
{
    int64_t idle_ns = 0;
    FOR_EACH (const Wait, wait, actor->waits)
        idle_ns += wait->reason == REASON_LOCK ? 0 : wait->end_ns - wait->start_ns;
    return idle_ns < (actor->end_ns - actor->start_ns) / 10;
}

static int compare_waits(const void *first, const void *second)
{
    const Wait *a = first, *b = second;
    return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->end_ns, b->end_ns);
}

void actor_insert_waits(Actor *actor, const GArray *waits)
{
    if (waits->len > 0)
        g_array_sort(g_array_append_vals(actor->waits, waits->data, waits->len), compare_waits);
}

bool actor_waits_in(const Actor *actor, int64_t from_ns, int64_t to_ns)
{
    guint next = actor_find_wait(actor, from_ns);
    return next < actor->waits->len && actor_wait(actor, next)->start_ns <= to_ns;
}

void wait_set_rule(Wait *wait, WaitRule rule, Readings readings)
{
    for (Reading reading = 0; reading < READING_COUNT; reading++) {
        if (readings & 1 << reading)
            wait->rules[reading] = rule;
    }
}

static void read_frames(Workload *workload, const FrameSet *set)
{
    Capture *capture = workload->filter->capture;
    g_autoptr(EventPattern) pattern = event_pattern_new(capture, set->pattern);
    Selection selection = frame_set_selection(set, workload->filter);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    g_autofree guint *counts = g_new0(guint, workload->actors->len);
    Moment last_end = {NO_ACTOR, -1};
    for (const EventRow *row; !filter_cancelled(workload->filter) && (row = scan_next(scan));) {
        if (row->truncated || !event_pattern_matches(pattern, row))
            continue;
        Span span = row->span;
        Frame frame = {workload_moment(workload, span.lane, span.start_ns),
                       workload_moment(workload, span.lane, span_end_ns(&span))};
        /* Another thread may have ended the frame before. */
        if (set->on_any_thread && frame.start.time_ns == last_end.time_ns)
            frame.start = last_end;
        last_end = frame.end;
        if (!is_alive(workload, frame.start) || !is_alive(workload, frame.end))
            continue;
        g_array_append_val(workload->frames, frame);
        counts[frame.end.actor]++;
        if (workload->subject == NO_ACTOR || counts[frame.end.actor] > counts[workload->subject])
            workload->subject = frame.end.actor;
    }
    workload->has_frames = workload->frames->len > 0;
    workload->frame_source = set->source;
    workload->frame_pattern = set->pattern;
}

/* A run ends with the title's first thread. If that sleeps past the range's end, or leaves early,
 * the busiest thread stands for the run. */
static void take_whole_run(Workload *workload)
{
    Capture *capture = workload->filter->capture;
    int64_t best_ns = 0, last_end_ns = 0;
    FOR_EACH (const Actor, actor, workload->actors) {
        if (filter_has_thread(workload->filter, actor->lane_id))
            last_end_ns = MAX(last_end_ns, actor->end_ns);
    }
    FOR_EACH (const Actor, actor, workload->actors) {
        const ProcessRow *process = capture_process(capture, actor->process_id);
        bool ends_run = process->is_title && actor->end_ns >= last_end_ns - last_end_ns / 10 &&
                        capture_thread(capture, actor->lane_id)->tid == process->pid;
        int64_t weight_ns = ends_run && actor->run_ns ? INT64_MAX : actor->run_ns;
        if (filter_has_thread(workload->filter, actor->lane_id) && weight_ns > best_ns) {
            best_ns = weight_ns;
            workload->subject = (int)actor_index;
        }
    }
    if (workload->subject == NO_ACTOR)
        return;
    const Actor *subject = workload_actor(workload, workload->subject);
    Frame run = {{workload->subject, subject->start_ns}, {workload->subject, subject->end_ns}};
    g_array_append_val(workload->frames, run);
}

/* A turn of a main loop leaves out the loop's wait, as time in which the title has nothing to do.
 * That is untrue of a wait for the title's own work. */
static bool turns_wait_for_family(const Workload *workload)
{
    Capture *capture = workload->filter->capture;
    g_autoptr(GArray) descendants = title_descendant_threads(capture);
    const Actor *subject = workload_actor(workload, workload->subject);
    guint count = 0;
    FOR_EACH (const Frame, frame, workload->frames) {
        guint next = actor_find_wait(subject, frame->end.time_ns + 1);
        int index = next < subject->waits->len ? actor_wait(subject, next)->waker : NO_ACTOR;
        const Actor *waker = index == NO_ACTOR ? NULL : workload_actor(workload, index);
        count +=
            waker && waker->run_ns > subject->run_ns / 10 &&
            (waker->process_id == subject->process_id || id_set_has(descendants, waker->lane_id));
    }
    return count > workload->frames->len / 2;
}

static bool choose_frames(Workload *workload, GError **error)
{
    const Filter *filter = workload->filter;
    const char *named = filter_text(filter, "event");
    FrameSet set =
        filter_number(filter, "whole-run") ? (FrameSet){0} : frame_set_choose(filter, named);
    if (set.pattern)
        read_frames(workload, &set);
    if (workload->has_frames && !named && set.source == FRAMES_FROM_LOOP &&
        turns_wait_for_family(workload)) {
        g_array_set_size(workload->frames, 0);
        workload->has_frames = false;
        workload->frame_pattern = NULL;
    }
    if (set.pattern && named && !workload->has_frames)
        return error_set(
            error, "no whole event matches \"%s\" here; the view \"events\" lists them", named);
    if (!workload->has_frames)
        take_whole_run(workload);
    return workload->subject != NO_ACTOR ||
           error_set(error,
                     "none of these threads ran in this range, so there is nothing to replay");
}

/* Nothing says what started a thread that slept as the capture began, or whose maker is not known.
 * Left at its time in the capture, it would hold back all that follows it in a faster run. */
static void tie_late_starts(Workload *workload)
{
    FOR_EACH (Actor, actor, workload->actors) {
        guint edge_count = workload->edges->len;
        if (!actor->is_led &&
            actor->start_ns > workload_actor(workload, workload->subject)->start_ns)
            workload_add_edge(workload, (Edge){{workload->subject, actor->start_ns},
                                               {(int)actor_index, actor->start_ns},
                                               IN_ALL,
                                               0});
        actor->is_led |= workload->edges->len > edge_count;
    }
}

Workload *workload_new(const Filter *filter, const GPtrArray *patterns, GError **error)
{
    if (!has_scheduling(filter->capture)) {
        error_set(error,
                  "a prediction replays the threads' switches, and this capture has none; %s",
                  SCHEDULING_CURE);
        return NULL;
    }
    g_autoptr(Workload) workload = g_new(Workload, 1);
    *workload = (Workload){.filter = filter,
                           .origin_ns = MAX(filter->from_ns, capture_start_ns(filter->capture)),
                           .length_ns = filter_length_ns(filter),
                           .actors = g_array_new(FALSE, FALSE, sizeof(Actor)),
                           .actors_of_lanes = id_map_new(NULL),
                           .subject = NO_ACTOR,
                           .frames = g_array_new(FALSE, FALSE, sizeof(Frame)),
                           .edges = g_array_new(FALSE, FALSE, sizeof(Edge)),
                           .clocks = g_array_new(FALSE, FALSE, sizeof(Clock)),
                           .members = g_array_new(FALSE, FALSE, sizeof(Member)),
                           .scopes = g_array_new(FALSE, TRUE, sizeof(Scope)),
                           .paths = call_paths_new(filter->capture)};
    if (!workload_read_threads(workload, error) || !choose_frames(workload, error))
        return NULL;
    tie_late_starts(workload);
    workload_read_links(workload);
    if (!workload_read_scopes(workload, patterns, error))
        return NULL;
    workload_find_polls(workload);
    workload_find_clocks(workload);
    workload_order_locks(workload);
    workload_find_spins(workload);
    g_autoptr(GArray) jobs = jobs_new(workload);
    workload_find_joins(workload, jobs);
    workload_find_job_sharing(workload, jobs);
    return g_steal_pointer(&workload);
}

void workload_free(Workload *workload)
{
    if (!workload)
        return;
    FOR_EACH (Actor, actor, workload->actors) {
        g_array_unref(actor->waits);
        g_array_unref(actor->runs);
        g_array_unref(actor->samples);
        g_array_unref(actor->scope_changes);
    }
    g_array_unref(workload->actors);
    g_hash_table_unref(workload->actors_of_lanes);
    g_array_unref(workload->frames);
    g_array_unref(workload->edges);
    g_array_unref(workload->clocks);
    g_array_unref(workload->members);
    g_free(workload->job_work);
    g_free(workload->spinning_paths);
    g_array_unref(workload->scopes);
    call_paths_free(workload->paths);
    g_free(workload);
}
