#include "analysis/instructions/profile.h"

#include "analysis/query/id_map.h"
#include "base/error.h"

#define KEPT_COUNT 4

typedef struct Key {
    int64_t start_ns;
    int64_t size_bytes;
    int64_t instruction_count;
    Geometry geometry;
} Key;

/* Views that are asked for together wait here for one pass. */
static GMutex lock;
static struct {
    Key key;
    TraceProfile *profile;
} kept[KEPT_COUNT];
static size_t made_count;

static void clear_profile(void *data)
{
    TraceProfile *profile = data;
    g_ptr_array_unref(profile->sites);
    g_ptr_array_unref(profile->nodes);
    g_array_unref(profile->pages);
    g_free(profile->data);
}

void trace_profile_release(TraceProfile *profile)
{
    if (profile)
        g_atomic_rc_box_release_full(profile, clear_profile);
}

static TraceProfile *profile_new(const Filter *filter, const Geometry *geometry)
{
    TraceProfile *profile = g_atomic_rc_box_new(TraceProfile);
    *profile = (TraceProfile){
        .geometry = *geometry,
        .sites = g_ptr_array_new_with_free_func(g_free),
        .nodes = g_ptr_array_new_with_free_func(g_free),
        .data = g_new0(TraceCosts, capture_last_id(filter->capture, STREAM_DATA) + 1),
        .pages = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    trace_simulate(filter, profile);
    for (guint i = 0; i < profile->sites->len; i++)
        trace_costs_add(&profile->total, &((const TraceSite *)profile->sites->pdata[i])->costs, 1);
    for (guint i = profile->nodes->len; i--;) {
        TraceNode *node = profile->nodes->pdata[i];
        trace_costs_add(&node->inclusive, &node->own, 1);
        if (node->parent)
            trace_costs_add(&node->parent->inclusive, &node->inclusive, 1);
    }
    return profile;
}

TraceProfile *trace_profile_get(const Filter *filter, GError **error)
{
    Capture *capture = filter->capture;
    Key key = {.start_ns = capture_start_ns(capture),
               .size_bytes = capture_size_bytes(capture),
               .instruction_count = trace_of(capture)->instruction_count};
    if (!geometry_read(filter, &key.geometry, error))
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (size_t i = 0; i < KEPT_COUNT; i++)
        if (kept[i].profile && memcmp(&kept[i].key, &key, sizeof key) == 0)
            return g_atomic_rc_box_acquire(kept[i].profile);

    g_autoptr(TraceProfile) profile = profile_new(filter, &key.geometry);
    if (filter_cancelled(filter)) {
        error_set(error, "the simulation was cancelled");
        return NULL;
    }
    size_t place = made_count++ % KEPT_COUNT;
    trace_profile_release(kept[place].profile);
    kept[place].key = key;
    kept[place].profile = g_atomic_rc_box_acquire(profile);
    return g_steal_pointer(&profile);
}

static bool is_recursive(const TraceNode *node)
{
    for (const TraceNode *above = node->parent; above->parent; above = above->parent)
        if (above->function_id == node->function_id)
            return true;
    return false;
}

GArray *trace_profile_functions(const TraceProfile *profile)
{
    GArray *functions = g_array_new(FALSE, TRUE, sizeof(TraceFunction));
    g_autoptr(GHashTable) places = id_map_new(NULL);
    for (guint i = 0; i < profile->sites->len; i++) {
        const TraceSite *site = profile->sites->pdata[i];
        TraceFunction *function = id_map_element(places, functions, id_key(0, site->function_id));
        function->function_id = site->function_id;
        trace_costs_add(&function->costs, &site->costs, 1);
        if (!function->most_wasteful ||
            wasted_bytes(&site->costs) > wasted_bytes(&function->most_wasteful->costs))
            function->most_wasteful = site;
    }
    for (guint i = 1; i < profile->nodes->len; i++) {
        const TraceNode *node = profile->nodes->pdata[i];
        TraceFunction *function = id_map_element(places, functions, id_key(0, node->function_id));
        function->calls += node->calls;
        function->inclusive += is_recursive(node) ? 0 : node->inclusive.of[COST_INSTRUCTIONS];
    }
    return functions;
}
