/* The track of a counter: for each pixel, the lowest, the highest and the last of its values. */
#include <math.h>

#include "analysis/memory/allocations.h"
#include "analysis/timeline/lookup.h"
#include "analysis/timeline/tracks.h"

typedef struct Reading {
    Span span;
    int64_t count;
    double low;
    double high;
    double last;
} Reading;

static bool add_reading(const Summary *summary, const void *longest, void *context)
{
    double value = ((const CounterRow *)longest)->value;
    Reading reading = {summary->span, summary->count, summary->low, summary->high, value};
    g_array_append_val((GArray *)context, reading);
    return true;
}

static int compare_starts(const void *a, const void *b)
{
    const Span *first = a, *second = b;
    return COMPARE(first->start_ns, second->start_ns);
}

static void absorb(Reading *reading, const Reading *later)
{
    reading->span.duration_ns = span_end_ns(&later->span) - reading->span.start_ns;
    reading->count = (int64_t)((uint64_t)reading->count + later->count);
    reading->low = fmin(reading->low, later->low);
    reading->high = fmax(reading->high, later->high);
    reading->last = later->last;
}

static void append_value(GString *values, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(values, g_ascii_formatd(text, sizeof text, "%.9g", value));
    g_string_append_c(values, ',');
}

static void append_reading(Strip *strip, const Reading *reading)
{
    strip_append(strip, &(Box){.start_ns = reading->span.start_ns,
                               .end_ns = span_end_ns(&reading->span),
                               .count = reading->count,
                               .subject.span = {strip->lane, reading->span.start_ns, 0}});
    append_value(strip->values, reading->low);
    append_value(strip->values, reading->high);
    append_value(strip->values, reading->last);
}

/* The readings in view, in order, after the one whose value holds as the view begins. */
static GArray *read_counter(const Track *track, int64_t lane)
{
    Capture *capture = track->filter->capture;
    GArray *readings = g_array_new(FALSE, FALSE, sizeof(Reading));
    Selection selection =
        selection_of_lane(STREAM_COUNTERS, &lane, track->filter->from_ns, track->filter->to_ns);
    scan_summaries(capture, &selection, track->resolution_ns, add_reading, readings);
    g_array_sort(readings, compare_starts);

    CounterRow held;
    bool starts_early =
        readings->len > 0 && g_array_index(readings, Reading, 0).span.start_ns <= selection.from_ns;
    if (!starts_early && lookup_counter(capture, lane, selection.from_ns - 1, &held)) {
        Reading reading = {held.span, 1, held.value, held.value, held.value};
        g_array_prepend_val(readings, reading);
    }
    return readings;
}

static void collect_counter(Track *track, int64_t lane)
{
    g_autoptr(GArray) readings = read_counter(track, lane);
    Strip *strip = track_strip(track, lane, 0);
    strip->values = g_string_new(NULL);
    const Reading *all = &g_array_index(readings, Reading, 0);
    for (guint i = 0; i < readings->len;) {
        Reading pixel = all[i++];
        while (i < readings->len && all[i].span.start_ns / track->resolution_ns ==
                                        pixel.span.start_ns / track->resolution_ns)
            absorb(&pixel, &all[i++]);
        append_reading(strip, &pixel);
    }
}

static void collect_counters(Track *track)
{
    for (guint i = 0; i < track->lanes->len && !filter_cancelled(track->filter); i++)
        collect_counter(track, id_set_at(track->lanes, i));
}

const TrackKind counters_track = {.collect = collect_counters, .survey = memory_add_lanes};
