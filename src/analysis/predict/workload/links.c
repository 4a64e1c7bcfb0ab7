/* Reads the GPU's queues, and the edges that a capture states whether or not anyone blocked. */
#include "analysis/predict/workload/parts.h"
#include "analysis/query/id_map.h"
#include "base/each.h"
#include "store/streams/rows_events.h"

/* The threads of a driver that renders in software are replayed, and stand for its queues. */
static bool is_software(const GpuQueueRow *queue)
{
    return strstr(queue->device, "llvmpipe") || strstr(queue->device, "SwiftShader");
}

static void add_batch(Workload *workload, const GpuWorkRow *work)
{
    const Span *span = &work->event.span;
    int64_t lane_id = lane_id_of(STREAM_GPU_QUEUES, span->lane);
    Moment submit = workload_moment(workload, work->submit_thread_id, gpu_work_submit_ns(work));
    const GpuQueueRow *queue =
        capture_get(workload->filter->capture, STREAM_GPU_QUEUES, span->lane);
    Run run = {span->start_ns - workload->origin_ns, span_end_ns(span) - workload->origin_ns};
    if (!lane_id || submit.actor == NO_ACTOR || submit.time_ns < 0 || run.start_ns < 0 ||
        run.end_ns > workload->length_ns || is_software(queue))
        return;
    int index = workload_find_actor(workload, lane_id);
    index = index == NO_ACTOR ? workload_add_actor(workload, lane_id) : index;
    Actor *actor = workload_actor(workload, index);
    run.start_ns = MAX(run.start_ns, actor->end_ns);
    run.end_ns = MAX(run.end_ns, run.start_ns);
    Wait idle = {actor->end_ns, run.start_ns, NO_ACTOR, .reason = REASON_OTHER};
    wait_set_rule(&idle, WAIT_UNTIL_EDGES, IN_ALL);
    g_array_append_val(actor->waits, idle);
    g_array_append_val(actor->runs, run);
    actor->run_ns += run.end_ns - run.start_ns;
    actor->end_ns = run.end_ns;
    workload_add_edge(workload, (Edge){submit, {index, run.start_ns}, IN_ALL, 0});
}

static Scan *scan_range(const Workload *workload, StreamKind kind)
{
    Selection selection = {kind, workload->filter->from_ns, workload->filter->to_ns};
    return scan_new(workload->filter->capture, &selection);
}

/* A thread that slept in a call that waits for a fence did so for the GPU, whatever woke it. */
static void add_fence(Workload *workload, Edge edge, int64_t wait_ns)
{
    Actor *waiter = workload_actor(workload, edge.to.actor);
    guint next = actor_find_wait(waiter, edge.to.time_ns + 1);
    Wait *last = next ? actor_wait(waiter, next - 1) : NULL;
    if (!waiter->is_queue && last && last->start_ns >= edge.to.time_ns - wait_ns) {
        edge.to.time_ns = last->end_ns;
        edge.from.time_ns = MIN(edge.from.time_ns, last->end_ns);
        if (workload_actor(workload, edge.from.actor)->is_queue) {
            last->waker = NO_ACTOR;
            wait_set_rule(last, WAIT_UNTIL_EDGES, IN_ALL);
        }
    }
    workload_add_edge(workload, edge);
}

static void read_links(Workload *workload)
{
    g_autoptr(Scan) scan = scan_range(workload, STREAM_LINKS);
    for (const LinkRow *row; !filter_cancelled(workload->filter) && (row = scan_next(scan));) {
        LinkRow link = *row;
        Edge edge = {workload_moment(workload, link.from_lane_id, link.span.start_ns),
                     workload_moment(workload, link.to_lane_id, span_end_ns(&link.span)), IN_ALL,
                     0};
        if (edge.from.actor == NO_ACTOR || edge.to.actor == NO_ACTOR)
            continue;
        if (link.kind == LINK_FLOW)
            workload_add_edge(workload, edge);
        else if (link.kind == LINK_FENCE && link.wait_ns > 0)
            add_fence(workload, edge, link.wait_ns);
    }
}

/* A fiber goes on only after the thread that ran it last has left it. */
static void read_fibers(Workload *workload)
{
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) leaves = g_array_new(FALSE, TRUE, sizeof(Moment));
    g_autoptr(Scan) scan = scan_range(workload, STREAM_FIBER_RUNS);
    for (const FiberRunRow *run; !filter_cancelled(workload->filter) && (run = scan_next(scan));) {
        Moment *leave = id_map_element(places, leaves, id_key(0, run->span.lane));
        Moment enter = {workload_find_actor(workload, run->thread_id),
                        run->span.start_ns - workload->origin_ns};
        if (leave->time_ns)
            workload_add_edge(workload, (Edge){*leave, enter, IN_ALL, 0});
        *leave = (Moment){enter.actor, enter.time_ns + run->span.duration_ns};
    }
}

void workload_read_links(Workload *workload)
{
    g_autoptr(Scan) scan = scan_range(workload, STREAM_GPU_WORK);
    for (const GpuWorkRow *work; !filter_cancelled(workload->filter) && (work = scan_next(scan));)
        add_batch(workload, work);
    read_links(workload);
    read_fibers(workload);
}
