/* The range of each counter's values. */
#include <math.h>

#include "analysis/query/label.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"name", "Counter", COLUMN_TEXT, COLUMN_SHOWN},
    {"process", "Process", COLUMN_TEXT, COLUMN_SHOWN},
    {"count", "Reports", COLUMN_COUNT, COLUMN_SHOWN},
    {"min", "Min", COLUMN_REAL, COLUMN_SHOWN},
    {"mean", "Mean", COLUMN_REAL, COLUMN_SHOWN},
    {"max", "Max", COLUMN_REAL, COLUMN_SHOWN},
    {"last", "Last", COLUMN_REAL, COLUMN_SHOWN},
    {"start", "Max at", COLUMN_TIME, COLUMN_SHOWN},
    {"counter_id", "Counter id", COLUMN_ID, COLUMN_LINK},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
};

typedef struct Values {
    int64_t count;
    int64_t number_count; /* of the values that are not NaN */
    double sum;
    double low;
    double high;
    double last;
    int64_t high_time_ns;
} Values;

static void add_value(Values *values, const CounterRow *row)
{
    values->count++;
    values->last = row->value;
    if (isnan(row->value))
        return;
    if (values->number_count == 0 || row->value < values->low)
        values->low = row->value;
    if (values->number_count == 0 || row->value > values->high) {
        values->high = row->value;
        values->high_time_ns = row->span.start_ns;
    }
    values->number_count++;
    values->sum += row->value;
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    g_autofree Values *all = g_new0(Values, filter->counter_ids->len + 1);
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_COUNTERS);
    for (const CounterRow *row; !filter_cancelled(filter) && (row = scan_next(scan));)
        add_value(&all[id_set_find(filter->counter_ids, row->span.lane)], row);

    Table *table = TABLE_NEW(columns);
    table_show_if(table, "process", filter->process_ids->len > 1);
    for (guint i = 0; i < filter->counter_ids->len; i++) {
        const CounterNameRow *counter =
            capture_counter_name(filter->capture, id_set_at(filter->counter_ids, i));
        const Values *values = &all[i];
        bool known = values->number_count > 0;
        if (values->count > 0)
            TABLE_ADD(table, cell_text(counter->name),
                      cell_text(label_process(filter, counter->process_id)),
                      cell_integer(values->count), cell_if(known, cell_real(values->low)),
                      cell_if(known, cell_real(values->sum / MAX(values->number_count, 1))),
                      cell_if(known, cell_real(values->high)), cell_real(values->last),
                      cell_if(known, cell_time(filter, values->high_time_ns)),
                      cell_integer(counter->id), cell_id(counter->process_id));
    }
    return view_explain_absence(filter, STREAM_COUNTERS, table);
}

const View counters_view = {
    .name = "counters", .summary = "Each counter's least, mean and greatest value", .run = run};
