/* Reads stored summaries and totals where they serve, and rows where they don't. */
#include "store/read/catalog.h"
#include "store/write/summarize.h"
#include "store/write/totals.h"

typedef struct Walk Walk;
struct Walk {
    Catalog *catalog;
    const Selection *selection;
    bool (*visit_row)(const Walk *walk, ChunkRole role, const void *row);
    SummaryVisitor *visit_summary;
    EventTotalVisitor *visit_total;
    GHashTable *visited_totals;
    void *context;
};

static bool visit_chunk(const Walk *walk, const Node *node, const Chunk *chunk)
{
    const Selection *selection = walk->selection;
    int64_t lane = INT64_MIN;
    bool lane_selected = selection_has_lane(selection, lane);
    for (size_t first = 0; chunk && first < chunk->rows.count; first += REACH_ROWS) {
        if (chunk->reach_ns[first / REACH_ROWS] < selection->from_ns)
            continue;
        for (size_t i = first; i < MIN(first + REACH_ROWS, chunk->rows.count); i++) {
            const Span *row = row_buffer_at(&chunk->rows, i);
            if (row->lane != lane) {
                lane = row->lane;
                lane_selected = selection_has_lane(selection, lane);
            }
            if (lane_selected && selection_touches(selection, row) &&
                !walk->visit_row(walk, node->entry->role, row))
                return false;
        }
    }
    return true;
}

static bool visit_as_summary(const Walk *walk, ChunkRole role, const void *row)
{
    if (role == ROLE_SUMMARIES)
        return walk->visit_summary(row, (const Summary *)row + 1, walk->context);
    Summary summary = summary_of_row(schema_of(walk->selection->kind), row);
    return walk->visit_summary(&summary, row, walk->context);
}

/* Adds the coarsest nodes at or under `node` that are fine enough. */
static void choose_nodes(Node *node, const Selection *selection, int64_t resolution_ns,
                         GPtrArray *chosen)
{
    if (!node_meets(node, selection))
        return;
    if (node->entry->role == ROLE_ROWS ||
        (node->entry->resolution_ns <= resolution_ns && !node->damaged)) {
        g_ptr_array_add(chosen, node);
        return;
    }
    for (Node *child = node->first_child; child; child = child->next)
        choose_nodes(child, selection, resolution_ns, chosen);
}

static GPtrArray *nodes_for(Capture *capture, const Selection *selection, int64_t resolution_ns)
{
    GPtrArray *chosen = g_ptr_array_new();
    g_autoptr(GPtrArray) roots = catalog_roots(capture_catalog(capture), selection);
    for (size_t i = 0; i < roots->len; i++)
        choose_nodes(roots->pdata[i], selection, resolution_ns, chosen);
    return chosen;
}

void scan_summaries(Capture *capture, const Selection *selection, int64_t resolution_ns,
                    SummaryVisitor *visit, void *context)
{
    Walk walk = {.catalog = capture_catalog(capture),
                 .selection = selection,
                 .visit_row = visit_as_summary,
                 .visit_summary = visit,
                 .context = context};
    g_autoptr(GPtrArray) nodes = nodes_for(capture, selection, resolution_ns);
    for (size_t i = 0, ahead = 0; i < nodes->len; i++) {
        Node *node = nodes->pdata[i];
        if (i == ahead)
            ahead += catalog_load_ahead(walk.catalog, (Node **)nodes->pdata + i, nodes->len - i);
        g_autoptr(Chunk) chunk = catalog_load(walk.catalog, node);
        /* A damaged summary gives way to what it stood for. */
        if (!chunk && node->entry->role != ROLE_ROWS)
            choose_nodes(node, selection, resolution_ns, nodes);
        if (!visit_chunk(&walk, node, chunk))
            return;
    }
}

int64_t scan_summaries_cost(Capture *capture, const Selection *selection, int64_t resolution_ns)
{
    g_autoptr(GPtrArray) nodes = nodes_for(capture, selection, resolution_ns);
    int64_t cost = 0;
    for (size_t i = 0; i < nodes->len; i++)
        cost += ((const Node *)nodes->pdata[i])->entry->row_count;
    return cost;
}

static bool visit_as_total(const Walk *walk, ChunkRole role, const void *row)
{
    if (role == ROLE_TOTALS)
        return ((const EventTotal *)row)->count <= 0 || walk->visit_total(row, walk->context);
    EventTotal total = event_total_of(row);
    return walk->visit_total(&total, walk->context);
}

static bool walk_totals(const Walk *walk, Node *node)
{
    const Selection *selection = walk->selection;
    if (!node_meets(node, selection))
        return true;
    Node *totals = node->totals;
    if (totals && totals->start_ns >= selection->from_ns && totals->end_ns <= selection->to_ns) {
        if (g_hash_table_contains(walk->visited_totals, totals))
            return true;
        g_autoptr(Chunk) chunk = catalog_load(walk->catalog, totals);
        if (chunk && g_hash_table_add(walk->visited_totals, totals))
            return visit_chunk(walk, totals, chunk);
    }
    if (node->entry->role == ROLE_ROWS) {
        g_autoptr(Chunk) chunk = catalog_load(walk->catalog, node);
        return visit_chunk(walk, node, chunk);
    }
    for (Node *child = node->first_child; child; child = child->next) {
        if (!walk_totals(walk, child))
            return false;
    }
    return true;
}

void scan_event_totals(Capture *capture, const Selection *selection, EventTotalVisitor *visit,
                       void *context)
{
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    Walk walk = {.catalog = capture_catalog(capture),
                 .selection = selection,
                 .visit_row = visit_as_total,
                 .visit_total = visit,
                 .visited_totals = visited,
                 .context = context};
    g_autoptr(GPtrArray) roots = catalog_roots(walk.catalog, selection);
    for (size_t i = 0; i < roots->len && walk_totals(&walk, roots->pdata[i]); i++)
        continue;
}
