#include "analysis/query/gauge.h"

#include "analysis/timeline/lookup.h"
#include "analysis/timeline/tracks.h"

/* The stretch of summaries in which the peak is then sought is this part of the range. */
#define STRETCH_COUNT 1024

typedef struct Search {
    const Selection *selection;
    Summary highest; /* of those that lie wholly in the range */
} Search;

static bool note_highest(const Summary *summary, const void *longest G_GNUC_UNUSED, void *context)
{
    Search *search = context;
    Summary *highest = &search->highest;
    if (summary->span.start_ns >= search->selection->from_ns &&
        span_end_ns(&summary->span) <= search->selection->to_ns &&
        (summary->high > highest->high ||
         (summary->high == highest->high && summary->span.start_ns < highest->span.start_ns)))
        *highest = *summary;
    return true;
}

static void seek_peak(const Filter *filter, int64_t from_ns, int64_t to_ns, CounterRow *peak)
{
    Selection selection =
        selection_of_lane(STREAM_COUNTERS, &peak->span.lane, MAX(from_ns, filter->from_ns),
                          MIN(to_ns, filter->to_ns));
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const CounterRow *row; (row = scan_next(scan));) {
        if (row->value > peak->value)
            *peak = *row;
    }
}

CounterRow gauge_peak(const Filter *filter, int64_t gauge_id)
{
    CounterRow peak = {.span.lane = gauge_id};
    if (lookup_counter(filter->capture, gauge_id, filter->from_ns, &peak))
        peak.span.start_ns = filter->from_ns;
    Selection selection =
        selection_of_lane(STREAM_COUNTERS, &gauge_id, filter->from_ns, filter->to_ns);
    Search search = {.selection = &selection};
    int64_t resolution_ns = filter_length_ns(filter) / STRETCH_COUNT + 1;
    scan_summaries(filter->capture, &selection, resolution_ns, note_highest, &search);
    seek_peak(filter, filter->from_ns, filter->from_ns + 2 * resolution_ns, &peak);
    seek_peak(filter, search.highest.span.start_ns, span_end_ns(&search.highest.span), &peak);
    seek_peak(filter, filter->to_ns - 2 * resolution_ns, filter->to_ns, &peak);
    return peak.value > 0 ? peak : (CounterRow){0};
}

void lanes_add_gauge(Table *lanes, const Filter *filter, int64_t gauge_id, int64_t process_id)
{
    lanes_add_band(lanes,
                   &(Band){"gauge", gauge_id, capture_counter_name(filter->capture, gauge_id)->name,
                           process_id, &counters_track, 1, 0});
    int row = lanes->row_count - 1;
    table_set(lanes, row, table_find_column(lanes, "low"), cell_real(0));
    table_set(lanes, row, table_find_column(lanes, "high"),
              cell_real(gauge_peak(filter, gauge_id).value));
}
