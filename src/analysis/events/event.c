#include "analysis/events/event.h"

#include <string.h>

#include "analysis/query/label.h"
#include "store/event_names/name.h"
#include "store/streams/rows_gpu.h"
#include "store/write/event_lane.h"

const char *event_name(Capture *capture, const EventRow *event, GString *name)
{
    name_format(name, capture_site(capture, event->site_id), event->first_argument,
                event->more_arguments);
    return name->str;
}

const char *marker_name(Capture *capture, const MarkerRow *marker, GString *name)
{
    name_format(name, capture_site(capture, marker->site_id), marker->first_argument,
                marker->more_arguments);
    return name->str;
}

const char *marker_level_name(const Filter *filter, const MarkerRow *marker)
{
    static const char *const names[] = {"trace", "debug", "info", "warning", "error", "fatal"};
    if (!marker->is_log)
        return NULL;
    return (uint64_t)marker->level < G_N_ELEMENTS(names)
               ? names[marker->level]
               : label_printf(filter, "%ld", marker->level);
}

const char *event_full_name(const Filter *filter, StreamKind kind, const EventRow *copy)
{
    const char *types = capture_site(filter->capture, copy->site_id)->argument_types;
    Selection selection = selection_of_span(kind, &copy->span);
    selection.id = copy->id;
    bool has_more = types[0] && (types[1] || !strchr("iluqp", types[0]));
    g_autoptr(Scan) scan = has_more ? scan_new(filter->capture, &selection) : NULL;
    const EventRow *whole = scan ? scan_next(scan) : NULL;
    g_autoptr(GString) name = g_string_new(NULL);
    return label_printf(filter, "%s", event_name(filter->capture, whole ? whole : copy, name));
}

bool nested_row_find(Capture *capture, StreamKind kind, int64_t id, void *copy, size_t size_bytes)
{
    Selection selection = {.kind = kind, .to_ns = TIME_LIMIT_NS, .id = id};
    g_autoptr(Scan) scan = id > 0 ? scan_new(capture, &selection) : NULL;
    const void *row = scan ? scan_next(scan) : NULL;
    if (row)
        ((EventRow *)memcpy(copy, row, size_bytes))->more_arguments = NULL;
    return row;
}

bool event_find(Capture *capture, int64_t id, EventRow *event)
{
    return nested_row_find(capture, STREAM_EVENTS, id, event, sizeof *event) ||
           nested_row_find(capture, STREAM_TITLE_FRAMES, id, event, sizeof *event);
}

int64_t event_id_at(Capture *capture, int64_t lane_id, int64_t time_ns)
{
    g_autoptr(Scan) scan =
        scan_new(capture, &(Selection){STREAM_EVENTS, time_ns, time_ns, &lane_id, 1, 0});
    int64_t id = 0;
    for (const EventRow *event; (event = scan_next(scan));)
        id = event->id;
    return id;
}

const char *event_name_around(Capture *capture, const Span *span, GString *name)
{
    Span middle = {span->lane, span->start_ns + span->duration_ns / 2, 0};
    middle.lane = lane_at(capture, middle.lane, middle.start_ns);
    Selection selection = selection_of_span(STREAM_EVENTS, &middle);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    const char *found = NULL;
    for (const EventRow *event; (event = scan_next(scan));) {
        if (span_end_ns(&event->span) > middle.start_ns)
            found = event_name(capture, event, name);
    }
    return found;
}

typedef struct Ancestor {
    int64_t id;
    int64_t start_ns;
    int64_t end_ns;
} Ancestor;

struct Ancestry {
    GHashTable *lanes; /* of arrays, with the latest Ancestor at each depth */
    int64_t last_lane;
    GArray *last_ancestors;
};

Ancestry *ancestry_new(void)
{
    Ancestry *ancestry = g_new0(Ancestry, 1);
    ancestry->lanes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return ancestry;
}

void ancestry_free(Ancestry *ancestry)
{
    g_hash_table_unref(ancestry->lanes);
    g_free(ancestry);
}

static GArray *ancestors_of(Ancestry *ancestry, int64_t lane)
{
    if (ancestry->last_ancestors && ancestry->last_lane == lane)
        return ancestry->last_ancestors;
    GArray *ancestors = g_hash_table_lookup(ancestry->lanes, GSIZE_TO_POINTER(lane));
    if (!ancestors) {
        ancestors = g_array_new(FALSE, TRUE, sizeof(Ancestor));
        g_hash_table_insert(ancestry->lanes, GSIZE_TO_POINTER(lane), ancestors);
    }
    ancestry->last_lane = lane;
    return ancestry->last_ancestors = ancestors;
}

int64_t ancestry_add(Ancestry *ancestry, const EventRow *event)
{
    if (event->depth < 0 || event->depth > EVENT_DEPTH_LIMIT)
        return 0;
    GArray *ancestors = ancestors_of(ancestry, event->span.lane);
    if (ancestors->len <= event->depth)
        g_array_set_size(ancestors, event->depth + 1);
    Ancestor *self = &g_array_index(ancestors, Ancestor, event->depth);
    *self = (Ancestor){event->id, event->span.start_ns, span_end_ns(&event->span)};
    if (event->depth == 0)
        return 0;
    /* The true parent may have been in a damaged chunk. */
    const Ancestor *parent = self - 1;
    return parent->start_ns <= self->start_ns && parent->end_ns >= self->end_ns ? parent->id : 0;
}
