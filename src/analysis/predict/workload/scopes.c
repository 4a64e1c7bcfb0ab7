/* Reads which events and hooked calls each actor was in at each time. */
#include "analysis/predict/workload/parts.h"
#include "analysis/query/id_map.h"
#include "base/each.h"
#include "base/error.h"
#include "store/streams/rows_events.h"

/* Past this many, a new nest counts as the one around it. */
#define SCOPE_LIMIT 1000000

typedef enum NameKind {
    NAME_OF_SITE,
    NAME_OF_FUNCTION,
    NAME_OF_PATTERN,
    NAME_KIND_COUNT
} NameKind;

typedef struct OpenScope {
    int64_t end_ns;
    int scope;
} OpenScope;

typedef struct Nest {
    GArray *open; /* outermost first */
    GArray *changes;
} Nest;

typedef struct Reader {
    Workload *workload;
    const GPtrArray *patterns;
    GHashTable *scopes;  /* by parent and name */
    GHashTable *formats; /* a set of texts */
    GHashTable *nests;   /* by lane id */
} Reader;

static void nest_free(void *data)
{
    Nest *nest = data;
    g_array_unref(nest->open);
    g_array_unref(nest->changes);
    g_free(nest);
}

static Nest *nest_of(Reader *reader, int64_t lane_id)
{
    Nest *nest = g_hash_table_lookup(reader->nests, GSIZE_TO_POINTER(lane_id));
    if (!nest) {
        nest = g_new(Nest, 1);
        *nest = (Nest){g_array_new(FALSE, FALSE, sizeof(OpenScope)),
                       g_array_new(FALSE, FALSE, sizeof(ScopeChange))};
        g_hash_table_insert(reader->nests, GSIZE_TO_POINTER(lane_id), nest);
    }
    return nest;
}

static OpenScope innermost(const Nest *nest)
{
    guint depth = nest->open->len;
    return depth ? g_array_index(nest->open, OpenScope, depth - 1) : (OpenScope){INT64_MAX, 0};
}

static void close_until(Nest *nest, int64_t time_ns)
{
    for (OpenScope last; nest->open->len && (last = innermost(nest)).end_ns <= time_ns;) {
        nest->open->len--;
        g_array_append_vals(nest->changes, &(ScopeChange){last.end_ns, innermost(nest).scope}, 1);
    }
}

static const char *format_of(Reader *reader, int64_t site_id)
{
    const char *format = capture_site(reader->workload->filter->capture, site_id)->format;
    const char *known = g_hash_table_lookup(reader->formats, format);
    if (!known)
        g_hash_table_add(reader->formats, (void *)format);
    return known ?: format;
}

static int scope_inside(Reader *reader, int parent, NameKind kind, int64_t id)
{
    GArray *scopes = reader->workload->scopes;
    void *key = id_key(parent, id * NAME_KIND_COUNT + kind);
    int found = GPOINTER_TO_INT(g_hash_table_lookup(reader->scopes, key));
    if (found || scopes->len >= SCOPE_LIMIT)
        return found ?: parent;
    Scope scope = {parent, kind == NAME_OF_SITE ? format_of(reader, id) : NULL,
                   kind == NAME_OF_FUNCTION ? id : 0, kind == NAME_OF_PATTERN ? (int)id + 1 : 0};
    g_hash_table_insert(reader->scopes, key, GUINT_TO_POINTER(scopes->len));
    g_array_append_val(scopes, scope);
    return (int)scopes->len - 1;
}

static void open_scope(Reader *reader, StreamKind kind, const EventRow *row)
{
    Nest *nest = nest_of(reader, stream_lane_id(kind, row->span.lane));
    int64_t start_ns = row->span.start_ns - reader->workload->origin_ns;
    close_until(nest, start_ns);
    OpenScope open = innermost(nest);
    open.end_ns = MIN(open.end_ns, start_ns + row->span.duration_ns);
    bool is_call = kind == STREAM_CALLS;
    for (guint i = 0; !is_call && reader->patterns && i < reader->patterns->len; i++) {
        if (event_pattern_matches(reader->patterns->pdata[i], row))
            open.scope = scope_inside(reader, open.scope, NAME_OF_PATTERN, i);
    }
    open.scope =
        scope_inside(reader, open.scope, is_call ? NAME_OF_FUNCTION : NAME_OF_SITE, row->site_id);
    g_array_append_val(nest->open, open);
    g_array_append_vals(nest->changes, &(ScopeChange){start_ns, open.scope}, 1);
}

/* The lanes of a stream that are actors, or fibers. */
static Scan *scan_actors(const Workload *workload, StreamKind kind)
{
    Capture *capture = workload->filter->capture;
    bool is_of_gpu = kind == STREAM_GPU_EVENTS;
    g_autoptr(GArray) lanes = id_set_new();
    FOR_EACH (const Actor, actor, workload->actors) {
        if (actor->is_queue == is_of_gpu)
            id_set_add(lanes, actor->lane_id % LANE_IDS_PER_DICTIONARY);
    }
    for (int64_t id = 1; kind == STREAM_EVENTS && id <= capture_last_id(capture, STREAM_LANES);
         id++)
        id_set_add(lanes, lane_id_of(STREAM_LANES, id));
    Selection selection = filter_lane_selection(workload->filter, kind, lanes);
    return scan_new(capture, &selection);
}

static bool comes_first(const EventRow *a, const EventRow *b)
{
    return !b || (COMPARE(a->span.start_ns, b->span.start_ns)
                      ?: COMPARE(b->span.duration_ns, a->span.duration_ns)) < 0;
}

static bool read_nests(Reader *reader, GError **error)
{
    const Workload *workload = reader->workload;
    g_autoptr(Scan) events = scan_actors(workload, STREAM_EVENTS);
    g_autoptr(Scan) calls = scan_actors(workload, STREAM_CALLS);
    /* A callgraph has a function's calls only inside one call of another. */
    const char *type = capture_metadata(workload->filter->capture, "type");
    const EventRow *event = scan_next(events);
    const EventRow *call = g_strcmp0(type, "callgraph") == 0 ? NULL : scan_next(calls);
    for (int count = 0; (event || call) && !filter_cancelled(workload->filter); count++) {
        if (count == WORKLOAD_EVENT_LIMIT)
            return error_set(error,
                             "a prediction takes at most %d events and calls; choose a shorter "
                             "range with --from and --to",
                             WORKLOAD_EVENT_LIMIT);
        if (event && comes_first(event, call)) {
            open_scope(reader, STREAM_EVENTS, event);
            event = scan_next(events);
        } else {
            open_scope(reader, STREAM_CALLS, call);
            call = scan_next(calls);
        }
    }
    g_autoptr(Scan) labels = scan_actors(workload, STREAM_GPU_EVENTS);
    while (!filter_cancelled(workload->filter) && (event = scan_next(labels)))
        open_scope(reader, STREAM_GPU_EVENTS, event);
    FOR_EACH_VALUE (Nest, nest, reader->nests)
        close_until(nest, INT64_MAX);
    return true;
}

/* Appends what `source` has in a stretch of time. */
static void copy_changes(GArray *changes, const GArray *source, int64_t from_ns, int64_t to_ns)
{
    const ScopeChange *all = (const ScopeChange *)source->data;
    size_t next = PARTITION_POINT(i, source->len, all[i].time_ns <= from_ns);
    g_array_append_vals(changes, &(ScopeChange){from_ns, next ? all[next - 1].scope : 0}, 1);
    for (; next < source->len && all[next].time_ns < to_ns; next++)
        g_array_append_val(changes, all[next]);
}

/* While a thread runs a fiber, it is in the fiber's events. */
static void give_changes(Reader *reader, Actor *actor)
{
    const Workload *workload = reader->workload;
    GArray *own = nest_of(reader, actor->lane_id)->changes;
    Selection selection = selection_of_lane(STREAM_THREAD_FIBERS, &actor->lane_id,
                                            workload->filter->from_ns, workload->filter->to_ns);
    g_autoptr(Scan) scan = scan_new(workload->filter->capture, &selection);
    int64_t time_ns = 0;
    for (const ThreadFiberRow *run; (run = scan_next(scan));) {
        int64_t enter_ns = MAX(run->span.start_ns - workload->origin_ns, time_ns);
        copy_changes(actor->scope_changes, own, time_ns, enter_ns);
        time_ns = MAX(span_end_ns(&run->span) - workload->origin_ns, enter_ns);
        copy_changes(actor->scope_changes, nest_of(reader, run->fiber_lane_id)->changes, enter_ns,
                     time_ns);
    }
    copy_changes(actor->scope_changes, own, time_ns, INT64_MAX);
    g_hash_table_remove(reader->nests, GSIZE_TO_POINTER(actor->lane_id));

    const ScopeChange *changes = (const ScopeChange *)actor->scope_changes->data;
    guint current = 0;
    FOR_EACH (Sample, sample, actor->samples) {
        while (current + 1 < actor->scope_changes->len &&
               changes[current + 1].time_ns <= sample->time_ns)
            current++;
        sample->scope = changes[current].scope;
    }
}

bool workload_read_scopes(Workload *workload, const GPtrArray *patterns, GError **error)
{
    g_autoptr(GHashTable) scopes = id_map_new(NULL);
    g_autoptr(GHashTable) formats = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) nests = id_map_new(nest_free);
    Reader reader = {workload, patterns, scopes, formats, nests};
    g_array_set_size(workload->scopes, 1);
    if (!read_nests(&reader, error))
        return false;
    FOR_EACH (Actor, actor, workload->actors)
        give_changes(&reader, actor);
    return true;
}
