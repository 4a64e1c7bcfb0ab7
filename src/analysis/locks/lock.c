#include "analysis/locks/lock.h"

#include <inttypes.h>

#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/scheduling/wait.h"
#include "analysis/timeline/tracks.h"
#include "base/each.h"

#define LANE_LIMIT 8

const char *lock_name(const Filter *filter, int64_t lock_id)
{
    if (!lock_id)
        return NULL;
    const LockRow *lock = capture_lock(filter->capture, lock_id);
    if (*lock->variable)
        return lock->variable;
    return wait_place(filter, lock->stack_id) ?: label_printf(filter, "%#" PRIx64, lock->address);
}

const char *lock_kind_name(int64_t kind)
{
    const Schema *schema = schema_of(STREAM_LOCKS);
    return field_word(&schema->fields[schema_find_field(schema, "kind")], kind);
}

typedef struct LockLane {
    int64_t lock_id;
    int64_t waited_ns;
    int64_t held_ns;
    int64_t row_count;
} LockLane;

typedef struct Survey {
    StreamKind kind;
    GHashTable *places;
    GArray *lanes; /* of LockLane */
} Survey;

static bool note_spans(const Summary *summary, const void *longest, void *context)
{
    Survey *survey = context;
    LockLane *lane = id_map_element(survey->places, survey->lanes, id_key(0, summary->span.lane));
    int64_t *total_ns = survey->kind == STREAM_LOCK_WAITS ? &lane->waited_ns : &lane->held_ns;
    int64_t slot = CLAMP(row_track(schema_of(survey->kind), longest), 0, TRACK_ROW_LIMIT);
    *total_ns = sum_of(*total_ns, summary->busy_ns);
    lane->lock_id = summary->span.lane;
    lane->row_count = MAX(lane->row_count, slot + 1);
    return true;
}

static int compare_lanes(const void *first, const void *second)
{
    const LockLane *a = first, *b = second;
    return COMPARE(b->waited_ns, a->waited_ns) ?: COMPARE(b->held_ns, a->held_ns);
}

void lanes_add_locks(Table *table, const Filter *filter)
{
    static const StreamKind kinds[] = {STREAM_LOCK_WAITS, STREAM_LOCK_HOLDS};
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) lanes = g_array_new(FALSE, TRUE, sizeof(LockLane));
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        Selection selection =
            filter_lane_selection(filter, kinds[i], filter_visible_rows(filter, STREAM_LOCKS));
        scan_summaries(filter->capture, &selection, filter_length_ns(filter) + 1, note_spans,
                       &(Survey){kinds[i], places, lanes});
    }
    g_array_sort(lanes, compare_lanes);
    g_array_set_size(lanes, MIN(lanes->len, LANE_LIMIT));
    FOR_EACH (const LockLane, lane, lanes) {
        int64_t lane_id = lane_id_of(STREAM_LOCKS, lane->lock_id);
        const char *name = label_printf(filter, "Lock %s", lock_name(filter, lane->lock_id));
        lanes_add_band(table, &(Band){"lock", lane_id, name,
                                      capture_lock(filter->capture, lane->lock_id)->process_id,
                                      &spans_track, lane->row_count, lane_id});
    }
}
