#include "analysis/recursion.h"

#include "analysis/id_map.h"
#include "analysis/id_set.h"

/* One kind on one lane. */
typedef struct Kin {
    int64_t lane;
    bool has_parents;
    int64_t parent_depth; /* the least of a row that has children */
    int64_t greatest_depth;
    Span outer; /* while visiting: the latest row that is inside no other */
    int64_t outer_depth;
} Kin;

struct Recursion {
    GHashTable *places; /* in `kins`, by lane and kind */
    GArray *kins;
};

Recursion *recursion_new(void)
{
    Recursion *recursion = g_new(Recursion, 1);
    *recursion = (Recursion){id_map_new(NULL), g_array_new(FALSE, TRUE, sizeof(Kin))};
    return recursion;
}

void recursion_free(Recursion *recursion)
{
    g_hash_table_unref(recursion->places);
    g_array_unref(recursion->kins);
    g_free(recursion);
}

static Kin *kin_of(Recursion *recursion, int64_t lane, int kind)
{
    return id_map_element(recursion->places, recursion->kins, id_key(lane, kind));
}

void recursion_note(Recursion *recursion, const EventTotal *total, int kind)
{
    int64_t depth = total->longest.depth;
    bool is_parent = total->children_ns > 0;
    if (!kind || (depth <= 0 && !is_parent))
        return;
    Kin *kin = kin_of(recursion, total->span.lane, kind);
    kin->lane = total->span.lane;
    kin->greatest_depth = MAX(kin->greatest_depth, depth);
    if (is_parent && (!kin->has_parents || depth < kin->parent_depth))
        kin->parent_depth = depth;
    kin->has_parents |= is_parent;
}

static bool may_recur(const Kin *kin)
{
    return kin->has_parents && kin->parent_depth < kin->greatest_depth;
}

void recursion_visit(Recursion *recursion, const Filter *filter, const Selection *selection,
                     RecursionKind *kind_of, RecursionVisitor *visit, void *context)
{
    g_autoptr(GArray) lanes = id_set_new();
    for (guint i = 0; i < recursion->kins->len; i++) {
        const Kin *kin = &g_array_index(recursion->kins, Kin, i);
        if (may_recur(kin))
            id_set_add(lanes, kin->lane);
    }
    if (lanes->len == 0)
        return;
    Selection narrowed = *selection;
    narrowed.lanes = (const int64_t *)lanes->data;
    narrowed.lane_count = lanes->len;
    g_autoptr(Scan) scan = scan_new(filter->capture, &narrowed);
    for (const EventRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        Kin *kin = kin_of(recursion, row->span.lane, kind_of(row, context));
        if (!may_recur(kin))
            continue;
        if (row->depth > kin->outer_depth && span_end_ns(&row->span) <= span_end_ns(&kin->outer)) {
            visit(row, context);
        } else {
            kin->outer = row->span;
            kin->outer_depth = row->depth;
        }
    }
}
