#include "analysis/events/event.h"
#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "analysis/timeline/element_table.h"
#include "analysis/timeline/gpu.h"
#include "analysis/timeline/lookup.h"

#define TIE_LIMIT 16
#define SEARCHED_ROW_LIMIT 50000

static void set_arrow(Table *table, const LinkRow *link)
{
    element_set(table, "from", cell_integer(link->from_lane_id));
    element_set(table, "to", cell_integer(link->to_lane_id));
}

static void add_on_queue(Table *table, const Filter *filter, const char *role, StreamKind kind,
                         const EventRow *event)
{
    Capture *capture = filter->capture;
    g_autoptr(GString) name = g_string_new(NULL);
    element_add_other(table, filter, role, gpu_element_kind(kind), event_name(capture, event, name),
                      &event->span, capture_gpu_queue(capture, event->span.lane)->process_id);
    element_set(table, "id", cell_integer(event->id));
    element_set(table, "thread", cell_text(gpu_queue_label(filter, event->span.lane)));
    element_set(table, "self", cell_integer(event_self_ns(event)));
    element_set(table, "truncated", cell_integer(event->truncated != 0));
    element_set(table, "color",
                cell_integer(kind == STREAM_GPU_WORK
                                 ? GPU_WORK_COLOR
                                 : site_color(capture_site(capture, event->site_id))));
}

static void add_work_by_id(Table *table, const Filter *filter, const char *role, int64_t id)
{
    GpuWorkRow work;
    if (nested_row_find(filter->capture, STREAM_GPU_WORK, id, &work, sizeof work))
        add_on_queue(table, filter, role, STREAM_GPU_WORK, &work.event);
}

/* Adds what the thread was doing: its innermost event then, or else its state. */
static void add_in_thread(Table *table, const Filter *filter, const char *role, int64_t thread_id,
                          int64_t time_ns)
{
    Selection selection = selection_of_lane(STREAM_EVENTS, &thread_id, time_ns, time_ns);
    selection.id = event_id_at(filter->capture, thread_id, time_ns);
    g_autoptr(Scan) innermost = selection.id ? scan_new(filter->capture, &selection) : NULL;
    const EventRow *event = innermost ? scan_next(innermost) : NULL;
    ThreadStateRow state;
    if (event)
        element_add_event(table, filter, role, event);
    else if (lookup_state(filter->capture, thread_id, time_ns, &state))
        element_add_state(table, filter, role, &state);
}

static void add_signaller(Table *table, const Filter *filter, const char *role, const LinkRow *link)
{
    if (link->from_event_id)
        add_work_by_id(table, filter, role, link->from_event_id);
    else
        add_in_thread(table, filter, role, link->from_lane_id, link->span.start_ns);
}

static void add_waiter(Table *table, const Filter *filter, const char *role, const LinkRow *link)
{
    ThreadStateRow state;
    if (link->to_event_id)
        add_work_by_id(table, filter, role, link->to_event_id);
    else if (fence_link_held_ns(link) > 0 &&
             lookup_state(filter->capture, link->to_lane_id, link->span.start_ns, &state) &&
             state.state == THREAD_WAITING)
        element_add_state(table, filter, role, &state);
    else
        add_in_thread(table, filter, role, link->to_lane_id, span_end_ns(&link->span));
}

static void add_link(Table *table, const Filter *filter, const char *role, const LinkRow *link)
{
    g_autoptr(GString) name = g_string_new(NULL);
    element_add_other(table, filter, role, "fence", fence_link_name(link, name), &link->span,
                      link->span.lane);
    element_set(table, "id", cell_integer(link->id));
    element_set(table, "reason", cell_text(fence_kind_name(link->fence_kind)));
    element_set(table, "stall", cell_integer(fence_link_held_ns(link)));
    element_set(table, "signalled_by", cell_text(label_lane(filter, link->from_lane_id)));
    element_set(table, "thread", cell_text(label_lane(filter, link->to_lane_id)));
    set_arrow(table, link);
}

/* A batch, or a stretch of one thread's time. */
typedef struct Party {
    int64_t process_id;
    int64_t work_id;
    int64_t thread_id;
    int64_t from_ns;
    int64_t to_ns;
    bool is_asleep; /* its wait's call returns only after the stretch */
} Party;

static bool is_waiter(const Party *party, const LinkRow *link)
{
    if (party->work_id)
        return link->to_event_id == party->work_id;
    if (link->to_lane_id != party->thread_id)
        return false;
    if (party->is_asleep)
        return link->span.start_ns >= party->from_ns && fence_link_held_ns(link) > 0;
    return span_end_ns(&link->span) <= party->to_ns;
}

static bool is_source(const Party *party, const LinkRow *link)
{
    return party->work_id
               ? link->from_event_id == party->work_id
               : link->from_lane_id == party->thread_id && link->span.start_ns >= party->from_ns;
}

static void add_submit(Table *table, const Filter *filter, const LinkRow *link)
{
    element_add_other(table, filter, "submit", "state", "Submit",
                      &(Span){link->from_lane_id, link->span.start_ns, link->span.duration_ns},
                      link->span.lane);
    element_set(table, "thread", cell_text(label_lane(filter, link->from_lane_id)));
    set_arrow(table, link);
}

static void add_links(Table *table, const Filter *filter, const Party *party)
{
    Selection selection =
        selection_of_lane(STREAM_LINKS, &party->process_id, party->from_ns, party->to_ns);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    int submit_count = 0, wait_count = 0, signal_count = 0;
    const LinkRow *link;
    for (int left = SEARCHED_ROW_LIMIT; left > 0 && (link = scan_next(scan)); left--) {
        if (link->kind == LINK_FLOW)
            continue;
        if (link->kind == LINK_SUBMIT) {
            if (is_source(party, link) && submit_count++ < TIE_LIMIT) {
                add_submit(table, filter, link);
                add_work_by_id(table, filter, "submitted", link->to_event_id);
            }
        } else if (is_waiter(party, link) && wait_count++ < TIE_LIMIT) {
            add_link(table, filter, "waits", link);
            add_signaller(table, filter, "peer", link);
        } else if (is_source(party, link) && signal_count++ < TIE_LIMIT) {
            add_link(table, filter, "signals", link);
            add_waiter(table, filter, "peer", link);
        }
    }
}

static void add_ties_of_work(Table *table, const Filter *filter, const GpuWorkRow *work)
{
    const Span *span = &work->event.span;
    int64_t process_id = capture_gpu_queue(filter->capture, span->lane)->process_id;
    LinkRow submit = gpu_submit_link(work, process_id);
    add_submit(table, filter, &submit);
    element_set(table, "value", cell_real(work->command_buffer_count));
    add_in_thread(table, filter, "peer", work->submit_thread_id, gpu_work_submit_ns(work));
    add_links(table, filter,
              &(Party){process_id, work->event.id, .from_ns = span->start_ns,
                       .to_ns = span_end_ns(span)});
}

void element_describe_gpu_work(Table *table, const Filter *filter, const void *row)
{
    add_on_queue(table, filter, "element", STREAM_GPU_WORK, row);
    add_ties_of_work(table, filter, row);
}

void element_describe_gpu_event(Table *table, const Filter *filter, const void *row)
{
    const GpuEventRow *region = row;
    const Span *span = row;
    add_on_queue(table, filter, "element", STREAM_GPU_EVENTS, row);
    element_set(table, "reason", cell_text(gpu_event_kind_name(region->kind)));
    GpuWorkRow work;
    if (nested_row_find(filter->capture, STREAM_GPU_WORK, region->work_id, &work, sizeof work)) {
        add_ties_of_work(table, filter, &work);
        add_on_queue(table, filter, "parent", STREAM_GPU_WORK, &work.event);
    }
    Selection selection =
        selection_of_lane(STREAM_GPU_EVENTS, &span->lane, span->start_ns, span->start_ns);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const EventRow *outer; (outer = scan_next(scan));) {
        if (outer->depth < region->event.depth && outer->id <= region->parent_id &&
            span_end_ns(&outer->span) >= span_end_ns(span))
            add_on_queue(table, filter, "parent", STREAM_GPU_EVENTS, outer);
    }
}

void element_describe_fence(Table *table, const Filter *filter, const void *row)
{
    add_link(table, filter, "element", row);
    add_signaller(table, filter, "signaller", row);
    add_waiter(table, filter, "waiter", row);
}

void element_describe_gpu_job(Table *table, const Filter *filter, const void *row)
{
    const GpuJobRow *job = row;
    element_add_other(table, filter, "element", "gpu-job", label_process(filter, job->process_id),
                      &job->span, job->process_id);
    element_set(table, "id", cell_integer(job->process_id));
    element_set(table, "color", cell_integer((int64_t)((uint64_t)job->process_id % PALETTE_SIZE)));
    element_set(table, "thread", cell_text(gpu_engine_label(filter, job->span.lane)));
    element_set(table, "execution", cell_integer(job->busy_ns));
    if (!job->thread_id)
        return;
    int64_t latency_ns = CLAMP(job->latency_ns, 0, job->span.start_ns);
    element_set(table, "stall", cell_integer(latency_ns));
    add_in_thread(table, filter, "peer", job->thread_id, job->span.start_ns - latency_ns);
}

void element_add_gpu_ties(Table *table, const Filter *filter, const Span *span, bool is_asleep)
{
    if (capture_row_count(filter->capture, STREAM_GPU_WORK) == 0)
        return;
    Party party = {.process_id = capture_lane(filter->capture, span->lane).process_id,
                   .thread_id = span->lane,
                   .from_ns = span->start_ns,
                   .to_ns = span_end_ns(span),
                   .is_asleep = is_asleep};
    add_links(table, filter, &party);
}
