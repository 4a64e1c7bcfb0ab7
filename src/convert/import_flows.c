/* Joins the ends of a trace's flows, which are bound to their events by now, into links. */
#include "convert/import_private.h"
#include "store/streams/rows_lanes.h"

#define OPEN_FLOW_LIMIT 1000000

/* Both tables hold the Item at which a flow last went out, by the flow's key. */
typedef struct Joining {
    Import *import;
    GHashTable *open;
    GHashTable *arrived; /* flows by "bind_id" that have come in, and may come in again */
} Joining;

static void add_link(const Import *import, const Item *from, const Item *to)
{
    const FlowDetails *flow = spill_at(import->details, from->details, NULL);
    writer_add(import->writer, STREAM_LINKS,
               &(LinkRow){.span = {import_thread(import, from->lane)->process->row.id,
                                   from->time_ns + import->shift_ns, to->time_ns - from->time_ns},
                          .id = writer_new_id(import->writer, STREAM_LINKS),
                          .kind = LINK_FLOW,
                          .from_lane_id = from->lane,
                          .from_event_id = from->event_id,
                          .to_lane_id = to->lane,
                          .to_event_id = to->event_id,
                          .value = flow->id,
                          .name = *flow->name ? flow->name : NULL});
}

static void join(const Item *end, void *context)
{
    Joining *joining = context;
    const FlowDetails *flow = spill_at(joining->import->details, end->details, NULL);
    void *key = GSIZE_TO_POINTER(flow->key);
    Item *from = g_hash_table_lookup(joining->open, key);
    if (flow->role == FLOW_OUT) {
        if (from && from->group != FLOW_STEP)
            import_skip(joining->import, "flows that never came in");
    } else if (from || (from = g_hash_table_lookup(joining->arrived, key))) {
        add_link(joining->import, from, end);
    } else {
        import_skip(joining->import, "flows that never went out");
    }

    if (flow->role != FLOW_IN && (from || g_hash_table_size(joining->open) < OPEN_FLOW_LIMIT)) {
        g_hash_table_insert(joining->open, key, g_memdup2(end, sizeof *end));
    } else if (flow->role != FLOW_IN) {
        import_skip(joining->import, "flows while too many were open");
    } else if (!flow->may_branch) {
        g_hash_table_remove(joining->open, key);
    } else if (g_hash_table_steal(joining->open, key)) {
        if (g_hash_table_size(joining->arrived) == OPEN_FLOW_LIMIT)
            g_hash_table_remove_all(joining->arrived);
        g_hash_table_insert(joining->arrived, key, from);
    }
}

static void count_unended(void *key G_GNUC_UNUSED, void *from, void *import)
{
    if (((const Item *)from)->group != FLOW_STEP)
        import_skip(import, "flows that never came in");
}

bool import_join_flows(Import *import, GError **error)
{
    g_autoptr(GHashTable) open = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) arrived = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bool drained = sorter_drain(import->flows, join, &(Joining){import, open, arrived}, error);
    g_hash_table_foreach(open, count_unended, import);
    return drained;
}
