/* All that the recorder dropped, by source and thread, in visible processes and others. */
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"source", "Source", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"count", "Lost", COLUMN_COUNT, COLUMN_SHOWN},
    {"occasions", "Occasions", COLUMN_COUNT, COLUMN_SHOWN},
    {"start", "First", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Over", COLUMN_DURATION, COLUMN_SHOWN},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
};

typedef struct Loss {
    const char *source;
    Span span;
    int64_t count;
    int64_t occasion_count;
} Loss;

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) losses = g_array_new(FALSE, TRUE, sizeof(Loss));
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_LOSSES);
    for (const LossRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        Loss *loss =
            id_map_element(places, losses, id_key(row->span.lane, g_str_hash(row->source)));
        if (loss->occasion_count++ == 0)
            *loss = (Loss){label_printf(filter, "%s", row->source), row->span, 0, 1};
        loss->count = sum_of(loss->count, row->count);
        loss->span.duration_ns =
            MAX(loss->span.duration_ns, span_end_ns(&row->span) - loss->span.start_ns);
    }

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < losses->len; i++) {
        const Loss *loss = &g_array_index(losses, Loss, i);
        TABLE_ADD(table, cell_text(loss->source),
                  cell_text(loss->span.lane ? label_thread(filter, loss->span.lane) : NULL),
                  cell_integer(loss->count), cell_integer(loss->occasion_count),
                  cell_time(filter, loss->span.start_ns), cell_integer(loss->span.duration_ns),
                  cell_id(loss->span.lane));
    }
    if (table->row_count == 0)
        table_note(table, "Nothing was lost.");
    return table;
}

const View losses_view = {
    .name = "losses", .summary = "What the recorder dropped", .text_row_limit = 100, .run = run};
