/* Writes a capture in Perfetto's format. Perfetto sorts a file's events by time, and keeps their
 * order within an instant, so each span's end can follow its begin at once. */
#include "convert/export.h"

#include "analysis/events/argument.h"
#include "analysis/events/event.h"
#include "convert/perfetto/samples.h"
#include "convert/perfetto/scheduling.h"

#define ARGUMENT_LIMIT 64

/* A lane's rows of overlapping spans beyond this many share the last track. */
#define ROW_LIMIT 4096

#define EVENT(kind, ...) MESSAGE(Event, event, .type = PERFETTO__EVENT__TYPE__##kind, __VA_ARGS__)

static void append(ProtobufCBuffer *buffer, size_t size_bytes, const uint8_t *bytes)
{
    fwrite_unlocked(bytes, 1, size_bytes, ((Packets *)buffer)->out);
}

static void write_event(Packets *packets, int64_t time_ns, Perfetto__Event *event)
{
    PACKETS_WRITE(packets, .has_time_ns = true, .time_ns = time_ns, .event = event);
}

static void write_span(Packets *packets, const Span *span, Perfetto__Event *begin)
{
    write_event(packets, span->start_ns, begin);
    write_event(packets, span_end_ns(span), EVENT(END, .track_id = begin->track_id));
}

typedef struct Arguments {
    Perfetto__Argument list[ARGUMENT_LIMIT];
    Perfetto__Argument *pointers[ARGUMENT_LIMIT];
    GStringChunk *texts;
} Arguments;

/* Replaces the contents of `arguments`, and returns how many there are. */
static size_t gather_arguments(Packets *packets, const ArgumentOwner *owner, Arguments *arguments)
{
    GStringChunk *texts = arguments->texts;
    size_t count = 0;
    if (capture_row_count(packets->capture, STREAM_EVENT_ARGUMENTS) == 0)
        return 0;
    g_string_chunk_clear(texts);
    g_autoptr(Scan) scan = argument_scan_new(packets->capture, owner);
    for (const EventArgumentRow *row; count < ARGUMENT_LIMIT && (row = argument_next(scan, owner));)
        arguments->list[count++] =
            *MESSAGE(Argument, argument,
                     .key = g_string_chunk_insert(texts, packets_text(packets, row->key)),
                     .has_integer = row->type == VALUE_INTEGER, .integer = row->integer,
                     .has_real = row->type == VALUE_REAL, .real = row->real,
                     .text = row->type == VALUE_TEXT
                                 ? g_string_chunk_insert(texts, packets_text(packets, row->text))
                                 : NULL);
    for (size_t index = 0; index < count; index++)
        arguments->pointers[index] = &arguments->list[index];
    return count;
}

static void write_events(Packets *packets)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    Arguments arguments = {.texts = texts};
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(Scan) scan = filter_scan(packets->filter, STREAM_EVENTS);
    for (const EventRow *event; (event = scan_next(scan));)
        write_span(packets, &event->span,
                   EVENT(BEGIN, .track_id = packets_lane_track(packets, event->span.lane),
                         .name = packets_text(packets, event_name(packets->capture, event, name)),
                         .n_arguments = gather_arguments(
                             packets, &(ArgumentOwner){event->span, event->id, 0}, &arguments),
                         .arguments = arguments.pointers));
}

/* A track under a lane's own. Perfetto shows those of one name as rows of one track. */
static uint64_t track_under_lane(Packets *packets, StreamKind kind, int64_t lane, int64_t row,
                                 const char *name)
{
    int64_t lane_id = stream_lane_id(kind, lane);
    uint64_t id = declared_id(DECLARED_ROW_OF_STREAM + kind,
                              lane_id * ROW_LIMIT + CLAMP(row, 0, ROW_LIMIT - 1));
    if (packets_is_new(packets, id))
        PACKETS_WRITE(packets, .track = MESSAGE(Track, track, .id = id, .name = (char *)name,
                                                .has_parent_id = true,
                                                .parent_id = packets_lane_track(packets, lane_id)));
    return id;
}

static void write_calls(Packets *packets)
{
    g_autoptr(Scan) scan = filter_scan(packets->filter, STREAM_CALLS);
    for (const CallRow *call; (call = scan_next(scan));)
        write_span(
            packets, &call->span,
            EVENT(BEGIN,
                  .track_id =
                      track_under_lane(packets, STREAM_CALLS, call->span.lane, 0, "Functions"),
                  .name = packets_text(
                      packets, capture_function(packets->capture, call->function_id)->name)));
}

static void write_gpu_spans(Packets *packets, StreamKind kind, const char *track_name)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(Scan) scan = filter_scan(packets->filter, kind);
    for (const EventRow *event; (event = scan_next(scan));) {
        int64_t row = row_track(schema_of(kind), event);
        write_span(
            packets, &event->span,
            EVENT(BEGIN,
                  .track_id = track_under_lane(packets, kind, event->span.lane, row, track_name),
                  .name = packets_text(packets, event_name(packets->capture, event, name))));
    }
}

static void write_markers(Packets *packets)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    Arguments arguments = {.texts = texts};
    g_autoptr(GHashTable) latest = argument_latest_markers_new();
    g_autoptr(Scan) scan = filter_scan(packets->filter, STREAM_MARKERS);
    for (const MarkerRow *marker; (marker = scan_next(scan));) {
        ArgumentOwner owner = argument_owner_of_marker(latest, marker);
        write_event(
            packets, marker->span.start_ns,
            EVENT(INSTANT, .track_id = packets_lane_track(packets, marker->span.lane),
                  .name = packets_text(packets, marker_name(packets->capture, marker, name)),
                  .n_arguments = gather_arguments(packets, &owner, &arguments),
                  .arguments = arguments.pointers));
    }
}

static void write_counters(Packets *packets)
{
    Selection selection =
        filter_lane_selection(packets->filter, STREAM_COUNTERS,
                              filter_visible_rows(packets->filter, STREAM_COUNTER_NAMES));
    g_autoptr(Scan) scan = scan_new(packets->capture, &selection);
    for (const CounterRow *point; (point = scan_next(scan));) {
        const CounterNameRow *counter = capture_counter_name(packets->capture, point->span.lane);
        uint64_t id = declared_id(DECLARED_COUNTER, point->span.lane);
        if (packets_is_new(packets, id))
            PACKETS_WRITE(packets,
                          .track = MESSAGE(
                              Track, track, .id = id, .name = packets_text(packets, counter->name),
                              .has_parent_id = true,
                              .parent_id = packets_process_track(packets, counter->process_id),
                              .counter = MESSAGE(Counter, counter, )));
        write_event(packets, point->span.start_ns,
                    EVENT(COUNTER, .track_id = id, .has_value = true, .value = point->value));
    }
}

/* Perfetto's arrows join events, so each end of a link is an instant. */
static void write_links(Packets *packets)
{
    static char *const names[LINK_KIND_COUNT] = {
        [LINK_SUBMIT] = "Submit", [LINK_FENCE] = "Fence", [LINK_FLOW] = "Flow"};
    uint64_t flow_id = 0;
    g_autoptr(Scan) scan = filter_scan(packets->filter, STREAM_LINKS);
    for (const LinkRow *link; (link = scan_next(scan));) {
        if (!link->from_lane_id || !link->to_lane_id ||
            !filter_has_process(packets->filter,
                                capture_lane(packets->capture, link->from_lane_id).process_id) ||
            !filter_has_process(packets->filter,
                                capture_lane(packets->capture, link->to_lane_id).process_id))
            continue;
        char *name = names[(uint64_t)link->kind % LINK_KIND_COUNT];
        flow_id++;
        write_event(packets, link->span.start_ns,
                    EVENT(INSTANT, .track_id = packets_lane_track(packets, link->from_lane_id),
                          .name = name, .has_flow_out = true, .flow_out = flow_id));
        write_event(packets, span_end_ns(&link->span),
                    EVENT(INSTANT, .track_id = packets_lane_track(packets, link->to_lane_id),
                          .name = name, .has_flow_in = true, .flow_in = flow_id));
    }
}

bool export_perfetto(const Filter *filter, FILE *out, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GHashTable) declared = g_hash_table_new(NULL, NULL);
    Packets packets = {{append}, filter, filter->capture, out, false, declared};
    for (guint index = 0; index < filter->thread_ids->len; index++)
        packets_lane_track(&packets, id_set_at(filter->thread_ids, index));
    write_events(&packets);
    write_calls(&packets);
    write_gpu_spans(&packets, STREAM_GPU_WORK, "Batches");
    write_gpu_spans(&packets, STREAM_GPU_EVENTS, "GPU events");
    write_markers(&packets);
    write_counters(&packets);
    write_links(&packets);
    perfetto_write_scheduling(&packets);
    perfetto_write_samples(&packets);
    return true;
}
