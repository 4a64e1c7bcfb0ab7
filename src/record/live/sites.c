#include "record/live/sites.h"

#include "store/file/row_buffer.h"

/* The sites of this epoch, and of the one before. Ids only rise, and have no gaps. */
struct LiveSites {
    RowBuffer epochs[2];
    int64_t epoch;
};

static void remember(const WrittenChunk *chunk, void *context)
{
    LiveSites *sites = context;
    if (chunk->kind != STREAM_SITES)
        return;
    const Schema *schema = schema_of(STREAM_SITES);
    if (chunk->epoch != sites->epoch) {
        row_buffer_clear(&sites->epochs[1]);
        sites->epochs[1] = sites->epochs[0];
        sites->epochs[0] = (RowBuffer){0};
        sites->epoch = chunk->epoch;
    }
    sites->epochs[0].width = schema->width;
    for (size_t i = 0; i < chunk->row_count; i++)
        row_buffer_add(&sites->epochs[0], schema->codings, (const SiteRow *)chunk->rows + i);
}

LiveSites *live_sites_new(Writer *writer)
{
    LiveSites *sites = g_new0(LiveSites, 1);
    writer_observe(writer, remember, sites);
    return sites;
}

void live_sites_free(LiveSites *sites)
{
    for (size_t i = 0; sites && i < G_N_ELEMENTS(sites->epochs); i++)
        row_buffer_clear(&sites->epochs[i]);
    g_free(sites);
}

const SiteRow *live_sites_find(const LiveSites *sites, int64_t id)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sites->epochs); i++) {
        const SiteRow *rows = (const SiteRow *)sites->epochs[i].cells;
        size_t count = sites->epochs[i].count;
        if (count && (uint64_t)(id - rows->id) < count && rows[id - rows->id].id == id)
            return &rows[id - rows->id];
    }
    return NULL;
}
