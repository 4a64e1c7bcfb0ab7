#include "record/events/flows.h"

#include "builder/tasks.h"
#include "store/streams/rows_lanes.h"

typedef struct Flow {
    uint64_t id;
    FlowEnd from;
    GList link;
} Flow;

struct Flows {
    Misuse *misuse;
    GHashTable *by_id;
    GQueue open; /* oldest first */
    EndedIds ended;
};

Flows *flows_new(Misuse *misuse)
{
    Flows *flows = g_new0(Flows, 1);
    flows->misuse = misuse;
    flows->by_id = id_hash_table_new();
    return flows;
}

static void forget(Flows *flows, Flow *flow)
{
    g_hash_table_remove(flows->by_id, &flow->id);
    g_queue_unlink(&flows->open, &flow->link);
    g_free(flow);
}

static void forget_oldest(Flows *flows, int64_t time_ns, bool is_misuse)
{
    Flow *oldest = flows->open.head->data;
    if (is_misuse)
        misuse_note(flows->misuse, MISUSE_FLOW_NEVER_ENDED, oldest->id, time_ns);
    forget(flows, oldest);
}

void flows_finish(Flows *flows, int64_t end_ns, bool has_title_ended)
{
    while (flows->open.head)
        forget_oldest(flows, end_ns, has_title_ended && !flows->misuse->has_gap);
    g_hash_table_unref(flows->by_id);
    g_free(flows);
}

void flows_take_out(Flows *flows, uint64_t id, FlowEnd from)
{
    Flow *earlier = g_hash_table_lookup(flows->by_id, &id);
    if (earlier && !flows->misuse->has_gap)
        misuse_note(flows->misuse, MISUSE_FLOW_BEGUN_TWICE, id, from.time_ns);
    if (earlier)
        forget(flows, earlier);
    if (flows->open.length == FLOW_OPEN_LIMIT)
        forget_oldest(flows, from.time_ns, true);
    Flow *flow = g_new(Flow, 1);
    *flow = (Flow){id, from, {.data = flow}};
    g_queue_push_tail_link(&flows->open, &flow->link);
    g_hash_table_add(flows->by_id, &flow->id);
}

void flows_take_in(Flows *flows, uint64_t id, FlowEnd to)
{
    Flow *flow = g_hash_table_lookup(flows->by_id, &id);
    if (!flow) {
        if (ended_ids_have(&flows->ended, id) && !flows->misuse->has_gap)
            misuse_note(flows->misuse, MISUSE_FLOW_ENDED_TWICE, id, to.time_ns);
        else if (misuse_has_seen_all(flows->misuse))
            misuse_note(flows->misuse, MISUSE_FLOW_NEVER_BEGUN, id, to.time_ns);
        return;
    }
    const TitleContext *context = flows->misuse->context;
    Writer *writer = title_context_writer(context);
    const FlowEnd *from = &flow->from;
    writer_add(
        writer, STREAM_LINKS,
        &(LinkRow){.span = {context->process->row.id, from->time_ns, to.time_ns - from->time_ns},
                   .id = writer_new_id(writer, STREAM_LINKS),
                   .kind = LINK_FLOW,
                   .from_lane_id = from->lane_id,
                   .from_event_id = from->event_id,
                   .to_lane_id = to.lane_id,
                   .to_event_id = to.event_id,
                   .value = (int64_t)id});
    ended_ids_add(&flows->ended, id);
    forget(flows, flow);
}
