#include "convert/html/tiles.h"

#include <inttypes.h>

#include "analysis/query/label.h"
#include "analysis/query/view.h"
#include "analysis/timeline/pack.h"
#include "analysis/timeline/tracks.h"
#include "base/duration.h"
#include "base/each.h"
#include "base/error.h"

#define USUAL_PIXELS 2048
#define FEW_PIXELS 512
#define FEWEST_PIXELS 128 /* for the root alone */
#define PATH_PIXELS 8192
#define FAN_OUT 4
/* Rows of one instant never come apart. */
#define FINEST_NS 16
#define USUAL_LANE_LIMIT 256 /* of each kind */
#define INDEX_ROW_BYTES 64

#define COUNT_TRACK(kind, name, help) +1 // NOLINT(bugprone-macro-parentheses): a term of a sum
#define TRACK_COUNT (0 TRACKS(COUNT_TRACK))

/* For each of all_tracks, an id set of lanes. */
typedef struct TrackLanes {
    GArray *of[TRACK_COUNT];
} TrackLanes;

typedef struct Tile {
    int id;
    const struct Tile *parent;
    Span span;
    int64_t resolution_ns;
    TrackLanes crowded; /* which its children have */
} Tile;

struct Tiles {
    Page *page;
    const Filter *filter;
    int pixel_count;
    int64_t lanes_left_out;
    GPtrArray *all; /* of Tile; the root is the first */
    Table *index;
    int64_t index_bytes; /* at least what the index will take */
};

static const Column index_columns[] = {
    {"tile", "Tile", COLUMN_ID},
    {"parent", "Parent", COLUMN_ID},
    {"start", "Start", COLUMN_TIME},
    {"duration", "Duration", COLUMN_DURATION},
    {"resolution", "Resolution", COLUMN_DURATION},
    {"crowded", "Tracks and lanes of its children", COLUMN_TEXT},
};

static TrackLanes track_lanes_new(void)
{
    TrackLanes lanes;
    for (int i = 0; i < TRACK_COUNT; i++)
        lanes.of[i] = id_set_new();
    return lanes;
}

static void track_lanes_clear(TrackLanes *lanes)
{
    for (int i = 0; i < TRACK_COUNT; i++)
        g_clear_pointer(&lanes->of[i], g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrackLanes, track_lanes_clear)

static void track_lanes_add(TrackLanes *lanes, const char *track, int64_t lane)
{
    for (int i = 0; i < TRACK_COUNT; i++) {
        if (g_str_equal(track_name(all_tracks[i]), track))
            id_set_add(lanes->of[i], lane);
    }
}

static void tile_free(void *data)
{
    Tile *tile = data;
    track_lanes_clear(&tile->crowded);
    g_free(tile);
}

void tiles_free(Tiles *tiles)
{
    if (!tiles)
        return;
    g_ptr_array_unref(tiles->all);
    table_free(tiles->index);
    g_free(tiles);
}

static int64_t resolution_of(const Span *span, int pixel_count)
{
    return INT64_C(1) << g_bit_storage(span->duration_ns / pixel_count);
}

static Filter narrowed(const Filter *filter, const Span *span)
{
    Filter part = *filter;
    part.from_ns = span->start_ns;
    part.to_ns = span_end_ns(span);
    return part;
}

static Track *collect(const Filter *filter, const TrackKind *kind, const GArray *lanes,
                      int64_t resolution_ns)
{
    Track *track = track_new(filter, lanes, resolution_ns);
    track->kind = kind;
    if (lanes->len > 0)
        kind->collect(track);
    return track;
}

/* A lane's track is given row by row once none of its strips has over two rows for each pixel. */
static void find_crowded(const Track *track, int64_t pixel_count, GArray *crowded)
{
    g_autoptr(GPtrArray) strips = track_strips(track);
    FOR_EACH_POINTER (const Strip, strip, strips) {
        int64_t row_count = 0;
        FOR_EACH (const Box, box, strip->boxes)
            row_count += box->count;
        if (row_count > 2 * pixel_count)
            id_set_add(crowded, strip->lane);
    }
}

static void draw_track(Table *strips, const Filter *part, Tile *tile, int place,
                       const GArray *lanes)
{
    const TrackKind *kind = all_tracks[place];
    GArray *crowded = tile->crowded.of[place];
    g_autoptr(Track) merged = collect(part, kind, lanes, tile->resolution_ns);
    /* Links never merge; where there are too many, the track has none. */
    if (kind == &links_track) {
        if (g_tree_nnodes(merged->strips) == 0)
            g_array_append_vals(crowded, lanes->data, lanes->len);
        pack_track(strips, merged);
        return;
    }
    find_crowded(merged, tile->span.duration_ns / tile->resolution_ns, crowded);
    g_autoptr(GArray) sparse = id_set_new();
    FOR_EACH (const int64_t, lane, lanes) {
        if (!id_set_has(crowded, *lane))
            g_array_append_val(sparse, *lane);
    }
    g_autoptr(Track) exact = collect(part, kind, sparse, 1);
    g_autoptr(Track) rest = sparse->len ? collect(part, kind, crowded, tile->resolution_ns) : NULL;
    pack_track(strips, exact);
    pack_track(strips, rest ?: merged);
}

static bool needs_children(const Tile *tile)
{
    for (int i = 0; i < TRACK_COUNT && tile->resolution_ns > FINEST_NS; i++) {
        if (all_tracks[i] != &links_track && tile->crowded.of[i]->len > 0)
            return true;
    }
    return false;
}

/* "events 4,states 4," */
static char *list_crowded(const Tile *tile)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < TRACK_COUNT; i++) {
        FOR_EACH (const int64_t, lane, tile->crowded.of[i])
            g_string_append_printf(text, "%s %" PRId64 ",", track_name(all_tracks[i]), *lane);
    }
    return g_string_free(text, FALSE);
}

/* Returns NULL if the tile does not fit. */
static Tile *add_tile(Tiles *tiles, const Tile *parent, const Span *span, const TrackLanes *lanes,
                      int64_t limit_bytes)
{
    Tile *tile = g_new(Tile, 1);
    *tile = (Tile){(int)tiles->all->len, parent, *span, resolution_of(span, tiles->pixel_count),
                   track_lanes_new()};
    Filter part = narrowed(tiles->filter, span);
    g_autoptr(Table) strips = pack_table_new();
    for (int i = 0; i < TRACK_COUNT; i++)
        draw_track(strips, &part, tile, i, lanes->of[i]);
    g_autofree char *name = g_strdup_printf("tile %d", tile->id);
    g_autofree char *crowded = list_crowded(tile);
    int64_t index_bytes = tiles->index_bytes + INDEX_ROW_BYTES + (int64_t)strlen(crowded) / 2;
    if (!page_add(tiles->page, name, strips, limit_bytes - index_bytes)) {
        tile_free(tile);
        return NULL;
    }
    tiles->index_bytes = index_bytes;
    g_ptr_array_add(tiles->all, tile);
    TABLE_ADD(tiles->index, cell_integer(tile->id), parent ? cell_integer(parent->id) : cell_null(),
              cell_time(tiles->filter, span->start_ns), cell_integer(span->duration_ns),
              cell_integer(tile->resolution_ns), cell_text(crowded));
    return tile;
}

/* What the page draws for a row of the view "lanes"; see planBands in web/src/timeline/layout.ts.
 */
static void add_tracks_of(TrackLanes *tracks, const Table *lanes, int row)
{
    const char *kind = table_cell(lanes, row, "kind").text;
    Cell track = table_cell(lanes, row, "track");
    static const char *const of_threads[] = {"events",  "markers", "states",
                                             "samples", "flames",  "losses"};
    int64_t lane = table_cell(lanes, row, "lane").integer;
    if (track.type == CELL_TEXT)
        track_lanes_add(tracks, track.text, lane);
    else if (!g_str_equal(kind, "thread"))
        track_lanes_add(tracks, g_str_equal(kind, "counter") ? "counters" : "links", lane);
    else
        for (size_t i = 0; i < G_N_ELEMENTS(of_threads); i++)
            track_lanes_add(tracks, of_threads[i], lane);
}

/* Keeps the first `limit` lanes of each kind, which are the most telling. Cores and engines show
 * all processes, and so are not kept. */
static Table *choose_lanes(Tiles *tiles, const Table *all, guint limit, TrackLanes *tracks)
{
    Table *chosen = table_new(all->columns, all->column_count);
    g_autoptr(GHashTable) kept_by_kind =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) left_out = g_hash_table_new(NULL, NULL);
    track_lanes_add(tracks, "losses", 0);
    for (int row = 0; row < all->row_count; row++) {
        const char *kind = table_cell(all, row, "kind").text;
        int64_t lane = table_cell(all, row, "lane").integer;
        if (g_str_equal(kind, "core") || g_str_equal(kind, "engine"))
            continue;
        GArray *kept = g_hash_table_lookup(kept_by_kind, kind);
        if (!kept)
            g_hash_table_insert(kept_by_kind, (void *)kind, kept = id_set_new());
        if (kept->len >= limit && !id_set_has(kept, lane)) {
            g_hash_table_add(left_out,
                             (void *)label_printf(tiles->filter, "%s %" PRId64, kind, lane));
            continue;
        }
        id_set_add(kept, lane);
        table_add_row(chosen, TABLE_ROOT, table_row(all, row), all->column_count);
        add_tracks_of(tracks, all, row);
    }
    tiles->lanes_left_out = g_hash_table_size(left_out);
    return chosen;
}

Tiles *tiles_start(Page *page, const Filter *filter, int64_t limit_bytes, GError **error)
{
    g_autoptr(Table) all = view_run_within(filter, (ViewCall){view_find("lanes", NULL)}, error);
    if (!all)
        return NULL;
    g_autoptr(Tiles) tiles = g_new(Tiles, 1);
    *tiles = (Tiles){page, filter, USUAL_PIXELS, .all = g_ptr_array_new_with_free_func(tile_free),
                     .index = TABLE_NEW(index_columns)};
    Span whole = {0, filter->from_ns, filter_length_ns(filter)};
    for (guint lane_limit = USUAL_LANE_LIMIT; !filter_cancelled(filter);) {
        g_auto(TrackLanes) tracks = track_lanes_new();
        g_autoptr(Table) lanes = choose_lanes(tiles, all, lane_limit, &tracks);
        if (add_tile(tiles, NULL, &whole, &tracks, lane_limit ? limit_bytes : INT64_MAX)) {
            page_add(page, "lanes", lanes, INT64_MAX);
            tiles->pixel_count = MAX(tiles->pixel_count, FEW_PIXELS);
            return g_steal_pointer(&tiles);
        }
        if (tiles->pixel_count > FEWEST_PIXELS)
            tiles->pixel_count /= FAN_OUT;
        else
            lane_limit /= 2;
    }
    error_set(error, "the export was cancelled");
    return NULL;
}

/* Queues the children that cover a stretch of `parent`. Until a tile is drawn, it has no more than
 * its parent and its span. */
static void queue_children(GArray *queue, const Tile *parent, int64_t from_ns, int64_t to_ns)
{
    int64_t count = (to_ns - from_ns - 1) / (parent->span.duration_ns / FAN_OUT + 1) + 1;
    for (; from_ns < to_ns && needs_children(parent); count--) {
        Tile child = {.parent = parent, .span = {0, from_ns, (to_ns - from_ns) / count}};
        g_array_append_val(queue, child);
        from_ns = span_end_ns(&child.span);
    }
}

/* Draws the queued tiles and then their children, coarse before fine. Returns the resolution of the
 * coarsest stretch that stays merged, or 0. */
static int64_t refine(Tiles *tiles, GArray *queue, int64_t limit_bytes)
{
    int64_t merged_ns = 0;
    for (guint i = 0; i < queue->len && !filter_cancelled(tiles->filter); i++) {
        Tile plan = g_array_index(queue, Tile, i);
        Tile *tile =
            merged_ns || tiles->page->size_bytes >= limit_bytes
                ? NULL
                : add_tile(tiles, plan.parent, &plan.span, &plan.parent->crowded, limit_bytes);
        if (tile)
            queue_children(queue, tile, tile->span.start_ns, span_end_ns(&tile->span));
        else
            merged_ns = MAX(merged_ns, plan.parent->resolution_ns);
    }
    return merged_ns;
}

static int compare_starts(const void *first, const void *second)
{
    return COMPARE(((const Span *)first)->start_ns, ((const Span *)second)->start_ns);
}

void tiles_finish(Tiles *tiles, GArray *focus, const char *focus_words, int64_t limit_bytes,
                  int64_t rest_limit_bytes, Table *notes)
{
    const Tile *root = tiles->all->pdata[0];
    g_autoptr(GArray) near = g_array_new(FALSE, FALSE, sizeof(Tile));
    g_autoptr(GArray) far = g_array_new(FALSE, FALSE, sizeof(Tile));
    g_array_sort(focus, compare_starts);
    int64_t done_ns = root->span.start_ns, end_ns = span_end_ns(&root->span);
    FOR_EACH (const Span, span, focus) {
        int64_t from_ns = CLAMP(span->start_ns, done_ns, end_ns);
        queue_children(far, root, done_ns, from_ns);
        done_ns = CLAMP(span_end_ns(span), from_ns, end_ns);
        queue_children(near, root, from_ns, done_ns);
    }
    queue_children(far, root, done_ns, end_ns);
    int64_t near_ns = refine(tiles, near, limit_bytes);
    int64_t far_ns = refine(tiles, far, rest_limit_bytes);
    page_add(tiles->page, "tiles", tiles->index, INT64_MAX);

    if (near_ns)
        table_note(
            notes,
            "%s%s, the timeline merges what is shorter than %s in crowded lanes, to keep the file small.",
            focus_words ? "Around " : "Everywhere", focus_words ?: "",
            duration_format(near_ns).text);
    if (far_ns)
        table_note(notes,
                   "Away from %s, the timeline merges what is shorter than %s in crowded lanes.",
                   focus_words, duration_format(far_ns).text);
    if (tiles->lanes_left_out)
        table_note(notes, "The timeline lacks %s, to keep the file small.",
                   label_count(tiles->filter, tiles->lanes_left_out, "lane", "lanes"));
}

Table *tiles_draw_path(const Filter *filter, int64_t event_id, const Span *event)
{
    Filter part = narrowed(filter, event);
    g_autoptr(GArray) lanes = id_set_new();
    id_set_add(lanes, event_id);
    g_autoptr(Track) track = collect(&part, &path_track, lanes, resolution_of(event, PATH_PIXELS));
    Table *strips = pack_table_new();
    pack_track(strips, track);
    return strips;
}
