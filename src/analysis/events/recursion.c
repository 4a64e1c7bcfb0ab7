#include "analysis/events/recursion.h"

#include "analysis/events/event.h"
#include "analysis/query/id_map.h"
#include "analysis/query/id_set.h"
#include "analysis/query/tally.h"

#define RECENT_COUNT 256

typedef struct Hull {
    int64_t from_ns;
    int64_t to_ns;
} Hull;

static const Hull empty_hull = {INT64_MAX, INT64_MIN};

/* The rows of one kind on one lane. */
typedef struct KindOnLane {
    InnerTime inner;
    int64_t least_depth;
    int64_t greatest_depth;
    int64_t parent_depth; /* the least of a row that has children */
    Hull shallowest;      /* of the rows at the least depth */
    Hull deeper;          /* of all others */
    int64_t outer_depth;  /* the depth and the end of the latest outermost row */
    int64_t outer_end_ns;
} KindOnLane;

struct Recursion {
    GHashTable *places; /* in `kinds`, by lane and kind */
    GArray *kinds;
};

Recursion *recursion_new(void)
{
    Recursion *recursion = g_new(Recursion, 1);
    *recursion = (Recursion){id_map_new(NULL), g_array_new(FALSE, TRUE, sizeof(KindOnLane))};
    return recursion;
}

void recursion_free(Recursion *recursion)
{
    g_hash_table_unref(recursion->places);
    g_array_unref(recursion->kinds);
    g_free(recursion);
}

static void widen(Hull *hull, Hull other)
{
    *hull = (Hull){MIN(hull->from_ns, other.from_ns), MAX(hull->to_ns, other.to_ns)};
}

void recursion_note(Recursion *recursion, const EventTotal *total, int kind)
{
    int64_t depth = total->longest.depth;
    bool has_children = total->children_ns > 0;
    if (!kind || (depth <= 0 && !has_children))
        return;
    KindOnLane *rows =
        id_map_element(recursion->places, recursion->kinds, id_key(total->span.lane, kind));
    if (!rows->inner.kind)
        *rows = (KindOnLane){
            {total->span.lane, kind, 0, 0}, depth, depth, INT64_MAX, empty_hull, empty_hull, 0, 0};
    if (depth < rows->least_depth) {
        widen(&rows->deeper, rows->shallowest);
        rows->shallowest = empty_hull;
        rows->least_depth = depth;
    }
    widen(depth == rows->least_depth ? &rows->shallowest : &rows->deeper,
          (Hull){total->span.start_ns, span_end_ns(&total->span)});
    rows->greatest_depth = MAX(rows->greatest_depth, depth);
    if (has_children)
        rows->parent_depth = MIN(rows->parent_depth, depth);
}

static bool may_recur(const KindOnLane *rows)
{
    return rows->parent_depth < rows->greatest_depth;
}

/* NULL unless that kind may recur on that lane. */
static KindOnLane *find_recurring(Recursion *recursion, int64_t lane, int kind)
{
    void *key = id_key(lane, kind);
    if (!g_hash_table_contains(recursion->places, key))
        return NULL;
    KindOnLane *rows = id_map_element(recursion->places, recursion->kinds, key);
    return may_recur(rows) ? rows : NULL;
}

static void add_row(KindOnLane *rows, const EventRow *row)
{
    if (row->depth > rows->outer_depth && span_end_ns(&row->span) <= rows->outer_end_ns) {
        rows->inner.duration_ns = sum_of(rows->inner.duration_ns, row->span.duration_ns);
        rows->inner.stall_ns = sum_of(rows->inner.stall_ns, event_stall_ns(row));
    } else {
        rows->outer_depth = row->depth;
        rows->outer_end_ns = span_end_ns(&row->span);
    }
}

static void read_rows(Recursion *recursion, const Filter *filter, const Selection *selection,
                      RecursionKind *kind_of, void *context)
{
    struct Recent {
        int64_t lane;
        int64_t site_id;
        KindOnLane *rows;
    } recents[RECENT_COUNT] = {0};
    g_autoptr(Scan) scan = scan_new(filter->capture, selection);
    for (const EventRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        int64_t lane = row->span.lane;
        struct Recent *recent = &recents[((uint64_t)lane * 31 + row->site_id) % RECENT_COUNT];
        if (recent->lane != lane || recent->site_id != row->site_id)
            *recent =
                (struct Recent){lane, row->site_id,
                                find_recurring(recursion, lane, kind_of(row->site_id, context))};
        if (recent->rows)
            add_row(recent->rows, row);
    }
}

void recursion_visit(Recursion *recursion, const Filter *filter, const Selection *selection,
                     RecursionKind *kind_of, RecursionVisitor *visit, void *context)
{
    const KindOnLane *kinds = (const KindOnLane *)recursion->kinds->data;
    g_autoptr(GArray) lanes = id_set_new();
    Hull hull = empty_hull;
    for (guint i = 0; i < recursion->kinds->len; i++) {
        if (may_recur(&kinds[i])) {
            id_set_add(lanes, kinds[i].inner.lane);
            widen(&hull, kinds[i].deeper);
        }
    }
    if (lanes->len == 0)
        return;
    Selection narrowed = {selection->kind,
                          MAX(selection->from_ns, hull.from_ns),
                          MIN(selection->to_ns, hull.to_ns),
                          (const int64_t *)lanes->data,
                          lanes->len,
                          0};
    read_rows(recursion, filter, &narrowed, kind_of, context);
    for (guint i = 0; i < recursion->kinds->len; i++) {
        if (may_recur(&kinds[i]))
            visit(&kinds[i].inner, context);
    }
}
