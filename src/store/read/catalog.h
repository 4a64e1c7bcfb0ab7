/* Arranges a file's chunks for reading: each stream as a forest of summaries over rows, and a cache
 * of decoded chunks. */
#pragma once

#include "store/file/container.h"
#include "store/read/scan.h"

typedef struct Node Node;
struct Node {
    const ChunkEntry *entry;
    Node *first_child;
    Node *next;   /* sibling, in the file's order */
    Node *totals; /* the chunk whose totals include these rows */
    /* Ranges of the whole subtree. */
    int64_t start_ns;
    int64_t end_ns;
    int64_t first_id;
    int64_t last_id;
    GBytes *made; /* the encoded chunk, if it is not in the file */
    Chunk *chunk;
    GList *recency; /* its link in the cache; or NULL */
    bool damaged;
};

typedef struct CatalogStream {
    GPtrArray *roots; /* of Node; a dictionary has nothing but roots, in the file's order */
    GHashTable *roots_by_series; /* arrays of the same nodes; made when first needed */
    GPtrArray *unfinished;
    GHashTable *unclaimed; /* by series, the chunks that nothing stands for yet */
    int64_t row_count;
    int64_t last_id;
} CatalogStream;

/* May change a chunk of timed rows, summaries or totals that has just been decoded. */
typedef void ChunkEditor(Chunk *chunk, const ChunkEntry *entry, void *context);

typedef struct Catalog {
    Container container;
    GPtrArray *blocks; /* that hold the entries and their nodes */
    char *spare;       /* the unused start of the latest */
    size_t spare_bytes;
    size_t index_bytes; /* that growth has added to the blocks */
    CatalogStream streams[STREAM_KIND_COUNT];
    bool lacks_links;  /* see migrate.h */
    bool lacks_blocks; /* see recover.h */
    bool finished;     /* the recorder closed the file */
    int64_t start_ns;
    int64_t end_ns;
    int64_t damaged_count;
    GQueue cached; /* of Node, most recently used first */
    size_t cached_bytes;
    GPtrArray *made_nodes;
    ChunkEditor *editor; /* may be NULL */
    void *editor_context;
} Catalog;

bool catalog_open(Catalog *catalog, const char *path, GError **error);
void catalog_clear(Catalog *catalog);

/* Takes in the chunks that have been appended to an unfinished file. If there are any, it drops the
 * rows of catalog_add_rows, and returns true. No scan may be open. */
bool catalog_grow(Catalog *catalog);

/* Empties the cache, so that the editor sees every chunk that is read from now on. */
void catalog_set_editor(Catalog *catalog, ChunkEditor *editor, void *context);

/* Returns a reference to the node's rows, or NULL if they are damaged. */
Chunk *catalog_load(Catalog *catalog, Node *node);

/* Brings the first nodes into the cache, on several cores, if that is worth while. Returns how many
 * it has seen to. */
size_t catalog_load_ahead(Catalog *catalog, Node *const *nodes, size_t count);

/* Adds up to CHUNK_ROWS timed rows that are not in the file, and empties the buffer. */
void catalog_add_rows(Catalog *catalog, StreamKind kind, RowBuffer *rows);

/* Returns a reference to an array that has at least the roots that meet the selection. */
GPtrArray *catalog_roots(Catalog *catalog, const Selection *selection);

/* Whether the node's subtree can hold a selected row. */
bool node_meets(const Node *node, const Selection *selection);

bool selection_has_lane(const Selection *selection, int64_t lane);

static inline bool selection_touches(const Selection *selection, const Span *span)
{
    return span->start_ns <= selection->to_ns && span_end_ns(span) >= selection->from_ns;
}

Catalog *capture_catalog(Capture *capture);
