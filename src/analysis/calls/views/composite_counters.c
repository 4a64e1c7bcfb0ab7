/* The ratios of counters that --composite adds as columns, and whether this capture has them. */
#include "analysis/calls/composite.h"
#include "analysis/query/label.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"composite", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"title", "Composite counter", COLUMN_TEXT, COLUMN_SHOWN},
    {"counters", "Needs --pmc", COLUMN_TEXT, COLUMN_SHOWN},
    {"recorded", "In this capture", COLUMN_FLAG, COLUMN_SHOWN},
};

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    g_autoptr(CallProfile) profile = call_profile_new(filter->capture, filter->thread_ids);
    Table *table = TABLE_NEW(columns);
    for (const Composite *composite = composites; composite < composites + COMPOSITE_COUNT;
         composite++) {
        int above, below;
        TABLE_ADD(
            table, cell_text(composite->key), cell_text(composite->title),
            cell_text(label_printf(filter, "%s,%s", composite->above[0], composite->below[0])),
            cell_integer(composite_find_counters(composite, profile, &above, &below)));
    }
    table_note(
        table,
        "Each is the first counter over the second. They are hardware counters, which many virtual machines lack.");
    return table;
}

const View composite_counters_view = {.name = "composite-counters",
                                      .summary = "The ratios of counters that --composite can add",
                                      .run = run};
