/* Writes the arguments of a trace's markers, and of its events once each has its id. */
#include "convert/import_private.h"
#include "convert/trace_reader.h"
#include "store/streams/rows_events.h"

/* An integer that 64 signed bits cannot hold stays text, so that it keeps its digits. */
static void read_value(const TraceArgument *argument, EventArgumentRow *row)
{
    const char *digits = argument->value + (*argument->value == '-');
    bool is_whole = !digits[strspn(digits, "0123456789")];
    if (argument->is_number && !is_whole) {
        row->type = VALUE_REAL;
        row->real = g_ascii_strtod(argument->value, NULL);
    } else if (argument->is_number && g_ascii_string_to_signed(argument->value, 10, INT64_MIN,
                                                               INT64_MAX, &row->integer, NULL)) {
        row->type = VALUE_INTEGER;
    } else {
        row->type = VALUE_TEXT;
        row->text = argument->value;
    }
}

/* `row` says whose they are. */
static void write_arguments(const Import *import, EventArgumentRow row, uint32_t place)
{
    uint32_t size_bytes = 0;
    const char *start = place ? spill_at(import->details, place, &size_bytes) : "";
    for (const char *at = start; at < start + size_bytes;) {
        TraceArgument argument = trace_next_argument(&at);
        EventArgumentRow filled = row;
        filled.key = argument.key;
        filled.text = "";
        read_value(&argument, &filled);
        writer_add(import->writer, STREAM_EVENT_ARGUMENTS, &filled);
    }
}

int64_t import_write_arguments(const Import *import, EventLane *lane, uint32_t place)
{
    const EventRow event = *event_lane_open_row(lane, event_lane_open_count(lane) - 1);
    Span start = {event.span.lane, event.span.start_ns, 0};
    write_arguments(import, (EventArgumentRow){.span = start, .event_id = event.id}, place);
    return event.id;
}

void import_write_marker_arguments(const Import *import, Span marker, int64_t rank, uint32_t place)
{
    write_arguments(import, (EventArgumentRow){.span = marker, .marker_rank = rank}, place);
}
