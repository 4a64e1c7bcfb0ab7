#include "store/read/count.h"

#include "store/read/catalog.h"
#include "store/read/recover.h"
#include "store/streams/rows_memory.h"

static int64_t count_under(Catalog *catalog, Node *node, const Selection *selection)
{
    if (!node_meets(node, selection))
        return 0;
    int64_t count = 0;
    for (Node *child = node->first_child; child; child = child->next)
        count += count_under(catalog, child, selection);
    if (node->entry->role != ROLE_ROWS || node->damaged)
        return count;
    if (node->start_ns >= selection->from_ns && node->end_ns <= selection->to_ns &&
        (node->entry->series >= 0 || !selection->lanes))
        return node->entry->row_count;
    g_autoptr(Chunk) chunk = catalog_load(catalog, node);
    for (size_t i = 0; chunk && i < chunk->rows.count; i++) {
        const Span *row = row_buffer_at(&chunk->rows, i);
        count += selection_touches(selection, row) && selection_has_lane(selection, row->lane);
    }
    return count;
}

int64_t count_rows(Capture *capture, const Selection *selection)
{
    if (selection->kind == STREAM_ALLOCATIONS)
        recover_lacking_blocks(capture);
    Catalog *catalog = capture_catalog(capture);
    const GPtrArray *roots = catalog->streams[selection->kind].roots;
    int64_t count = 0;
    for (guint i = 0; i < roots->len; i++)
        count += count_under(catalog, roots->pdata[i], selection);
    return count;
}
