/* Each allocator's totals in a range. */
#include "analysis/memory/allocations.h"
#include "analysis/query/gauge.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"allocator", "Allocator", COLUMN_TEXT, COLUMN_SHOWN},
    {"allocations", "Allocations", COLUMN_COUNT, COLUMN_SHOWN},
    {"bytes", "Allocated", COLUMN_BYTES, COLUMN_SHOWN},
    {"short_lived", "Short-lived", COLUMN_COUNT, COLUMN_SHOWN},
    {"not_freed", "Not freed", COLUMN_COUNT, COLUMN_SHOWN},
    {"not_freed_bytes", "Their size", COLUMN_BYTES, COLUMN_SHOWN},
    {"peak_bytes", "Peak", COLUMN_BYTES, COLUMN_SHOWN},
    {"start", "Peak at", COLUMN_TIME, COLUMN_SHOWN},
};

typedef struct Totals {
    int64_t counts[WHICH_LIVE];
    int64_t bytes[WHICH_LIVE];
} Totals;

static inline void add_if(Totals *totals, const Filter *filter, const AllocationRow *row,
                          Which which, int64_t short_ns)
{
    if (!allocation_is(filter, row, which, short_ns))
        return;
    totals->counts[which]++;
    totals->bytes[which] = sum_of(totals->bytes[which], row->size_bytes);
}

static Table *run(const Filter *filter, GError **error)
{
    int64_t last_id = capture_last_id(filter->capture, STREAM_ALLOCATORS);
    int64_t short_ns = filter_number(filter, "shorter-than");
    g_autofree Totals *all = g_new0(Totals, last_id + 1);
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_ALLOCATIONS);
    for (const AllocationRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        Totals *totals =
            &all[row->allocator_id > 0 && row->allocator_id <= last_id ? row->allocator_id : 0];
        add_if(totals, filter, row, WHICH_ALL, short_ns);
        add_if(totals, filter, row, WHICH_SHORT_LIVED, short_ns);
        add_if(totals, filter, row, WHICH_NOT_FREED, short_ns);
    }

    Table *table = TABLE_NEW(columns);
    for (int64_t id = 1; id <= last_id; id++) {
        const AllocatorRow *allocator = capture_get(filter->capture, STREAM_ALLOCATORS, id);
        const Totals *totals = &all[id];
        CounterRow peak = gauge_peak(filter, allocator->use_counter_id);
        TABLE_ADD(table, cell_text(allocator->name), cell_integer(totals->counts[WHICH_ALL]),
                  cell_integer(totals->bytes[WHICH_ALL]),
                  cell_integer(totals->counts[WHICH_SHORT_LIVED]),
                  cell_integer(totals->counts[WHICH_NOT_FREED]),
                  cell_integer(totals->bytes[WHICH_NOT_FREED]), cell_integer(MIN(peak.value, 9e18)),
                  cell_if(peak.value > 0, cell_time(filter, peak.span.start_ns)));
    }
    table_sort(table, "-allocations", error);
    return memory_explain(filter, table);
}

const View memory_view = {.name = "memory",
                          .summary = "Allocations, leaks and the peak of each allocator",
                          .parameters = PARAMETERS(SHORT_LIFE_PARAMETER),
                          .run = run};
