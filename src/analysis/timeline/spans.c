#include "analysis/timeline/spans.h"

#include <inttypes.h>

#include "analysis/events/event.h"
#include "analysis/locks/lock.h"
#include "analysis/query/label.h"
#include "analysis/timeline/element_table.h"
#include "analysis/timeline/tracks.h"

StreamKind spans_next_stream(StreamKind kind)
{
    while ((kind = stream_next(kind)) && !schema_of(kind)->is_shown)
        continue;
    return kind;
}

/* What the stream's rows hold for a lane id; 0 if they cannot lie on that lane. */
static int64_t lane_in_stream(StreamKind kind, int64_t lane_id)
{
    StreamKind dictionary = schema_of(kind)->lanes;
    return dictionary == STREAM_LANES ? lane_id : lane_row_id(dictionary, lane_id);
}

GArray *spans_visible_lanes(const Filter *filter, StreamKind kind)
{
    StreamKind dictionary = schema_of(kind)->lanes;
    const GArray *rows = filter_visible_rows(filter, dictionary);
    GArray *lanes = id_set_new();
    for (guint i = 0; i < rows->len; i++)
        id_set_add(lanes, lane_in_stream(kind, lane_id_of(dictionary, id_set_at(rows, i))));
    return lanes;
}

int64_t span_id(const Schema *schema, const void *row)
{
    return schema->key_column ? row_key(schema, row) : row_track(schema, row) + 1;
}

Cell span_cell(const Filter *filter, const Schema *schema, const void *row, size_t column)
{
    const FieldInfo *field = &schema->fields[column];
    Field value = ((const Field *)row)[column];
    switch (field->type) {
    case FIELD_TEXT:
        return cell_if(*value.text, cell_text(value.text));
    case FIELD_REAL:
        return cell_real(value.real);
    case FIELD_ENUM:
        return cell_text(field_word(field, value.integer));
    case FIELD_ADDRESS:
        return cell_text(label_printf(filter, "%#" PRIx64, value.integer));
    case FIELD_TIME:
        return cell_if(value.integer, cell_time(filter, value.integer));
    case FIELD_CPU:
        return cell_if(value.integer >= 0, cell_integer(value.integer));
    case FIELD_REFERENCE:
        if (value.integer && (field->target == STREAM_THREADS || field->target == STREAM_LANES))
            return cell_text(label_lane(filter, value.integer));
        if (value.integer && field->target == STREAM_PROCESSES)
            return cell_text(label_process(filter, value.integer));
        return cell_id(value.integer);
    default:
        return cell_if(field->type != FIELD_BLOB && (value.integer || !field->is_optional),
                       cell_integer(value.integer));
    }
}

const char *span_name(const Filter *filter, const Schema *schema, const void *row, GString *name)
{
    if (schema->nests)
        return event_name(filter->capture, row, name);
    Cell label = span_cell(filter, schema, row, schema_find_field(schema, schema->label));
    g_string_assign(name, label.type == CELL_TEXT ? label.text : schema->name);
    return g_string_append(name, schema->label_ending ?: "")->str;
}

static int64_t span_color(const Filter *filter, const Schema *schema, const void *row,
                          const char *name)
{
    return schema->nests
               ? site_color(capture_site(filter->capture, ((const EventRow *)row)->site_id))
               : g_str_hash(name) % PALETTE_SIZE;
}

static bool add_box(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const Schema *schema = schema_of(track->stream);
    Strip *strip = track_strip(track, stream_lane_id(track->stream, summary->span.lane),
                               CLAMP(row_track(schema, longest), 0, TRACK_ROW_LIMIT - 1));
    Subject *subject = strip_add(strip, summary, longest);
    if (subject) {
        g_autoptr(GString) name = g_string_new(NULL);
        subject->attachment = g_string_chunk_insert_const(
            track->attachments, span_name(track->filter, schema, longest, name));
        subject->color = span_color(track->filter, schema, longest, name->str);
        subject->id = span_id(schema, longest);
    }
    return !filter_cancelled(track->filter);
}

static void collect(Track *track)
{
    for (StreamKind kind = 0; (kind = spans_next_stream(kind));) {
        g_autoptr(GArray) lanes = id_set_new();
        for (guint i = 0; i < track->lanes->len; i++)
            id_set_add(lanes, lane_in_stream(kind, id_set_at(track->lanes, i)));
        Selection selection = filter_lane_selection(track->filter, kind, lanes);
        track_scan(track, &selection, add_box);
    }
    track_join_alike(track);
}

static void survey(Table *table, const Filter *filter)
{
    for (StreamKind kind = 0; (kind = spans_next_stream(kind));) {
        if (schema_of(kind)->lanes == STREAM_LOCKS)
            continue;
        g_autoptr(GArray) lanes = spans_visible_lanes(filter, kind);
        lanes_add_bands(table, filter, &spans_track, kind, lanes);
    }
    lanes_add_locks(table, filter);
}

const TrackKind spans_track = {collect, track_describe_by_attachment, survey};

static void add_span(Table *table, const Filter *filter, const char *role, StreamKind kind,
                     const Span *row)
{
    const Schema *schema = schema_of(kind);
    LaneRow lane = capture_lane(filter->capture, stream_lane_id(kind, row->lane));
    g_autoptr(GString) name = g_string_new(NULL);
    element_add_other(table, filter, role, "span", span_name(filter, schema, row, name),
                      &(Span){lane.id, row->start_ns, row->duration_ns}, lane.process_id);
    element_set(table, "id", cell_integer(span_id(schema, row)));
    element_set(table, "color", cell_integer(span_color(filter, schema, row, name->str)));
    element_set(table, "stream", cell_text(schema->name));
}

static bool describe_in_stream(Table *table, const Filter *filter, const Selection *selection,
                               int64_t id)
{
    const Schema *schema = schema_of(selection->kind);
    g_autoptr(Scan) scan = scan_new(filter->capture, selection);
    const Span *row;
    while ((row = scan_next(scan)) && (span_id(schema, row) != id ||
                                       MAX(row->start_ns, filter->origin_ns) != selection->from_ns))
        continue;
    if (!row)
        return false;
    add_span(table, filter, "element", selection->kind, row);
    g_autoptr(Scan) around = schema->nests ? scan_new(filter->capture, selection) : NULL;
    for (const EventRow *outer; around && (outer = scan_next(around));) {
        if (outer->depth < ((const EventRow *)row)->depth &&
            span_end_ns(&outer->span) >= span_end_ns(row))
            add_span(table, filter, "parent", selection->kind, &outer->span);
    }
    return true;
}

bool element_describe_span(Table *table, const Filter *filter, int64_t lane_id, int64_t start_ns,
                           int64_t id)
{
    for (StreamKind kind = 0; (kind = spans_next_stream(kind));) {
        int64_t lane = lane_in_stream(kind, lane_id);
        Selection selection = selection_of_lane(kind, &lane, start_ns, start_ns);
        if (describe_in_stream(table, filter, &selection, id))
            return true;
    }
    return false;
}
