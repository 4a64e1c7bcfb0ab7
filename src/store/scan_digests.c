/* Reads stored summaries and totals where they serve, and rows where they don't. */
#include "store/catalog.h"
#include "store/summarize.h"
#include "store/totals.h"

typedef struct Walk Walk;
struct Walk {
    Catalog *catalog;
    const Selection *selection;
    bool (*visit_row)(const Walk *walk, ChunkRole role, const void *row);
    int64_t resolution_ns;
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

static bool walk_summaries(const Walk *walk, Node *node)
{
    if (!node_meets(node, walk->selection))
        return true;
    if (node->entry->role == ROLE_ROWS || node->entry->resolution_ns <= walk->resolution_ns) {
        g_autoptr(Chunk) chunk = catalog_load(walk->catalog, node);
        if (chunk)
            return visit_chunk(walk, node, chunk);
    }
    for (Node *child = node->first_child; child; child = child->next) {
        if (!walk_summaries(walk, child))
            return false;
    }
    return true;
}

void scan_summaries(Capture *capture, const Selection *selection, int64_t resolution_ns,
                    SummaryVisitor *visit, void *context)
{
    Walk walk = {.catalog = capture_catalog(capture),
                 .selection = selection,
                 .visit_row = visit_as_summary,
                 .resolution_ns = resolution_ns,
                 .visit_summary = visit,
                 .context = context};
    GPtrArray *roots = walk.catalog->streams[selection->kind].roots;
    for (size_t i = 0; i < roots->len && walk_summaries(&walk, roots->pdata[i]); i++)
        continue;
}

static int64_t cost_of(const Node *node, const Selection *selection, int64_t resolution_ns)
{
    if (!node_meets(node, selection))
        return 0;
    if (node->entry->role == ROLE_ROWS || node->entry->resolution_ns <= resolution_ns)
        return node->entry->row_count;
    int64_t cost = 0;
    for (const Node *child = node->first_child; child; child = child->next)
        cost += cost_of(child, selection, resolution_ns);
    return cost;
}

int64_t scan_summaries_cost(Capture *capture, const Selection *selection, int64_t resolution_ns)
{
    GPtrArray *roots = capture_catalog(capture)->streams[selection->kind].roots;
    int64_t cost = 0;
    for (size_t i = 0; i < roots->len; i++)
        cost += cost_of(roots->pdata[i], selection, resolution_ns);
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
    GPtrArray *roots = walk.catalog->streams[selection->kind].roots;
    for (size_t i = 0; i < roots->len && walk_totals(&walk, roots->pdata[i]); i++)
        continue;
}
