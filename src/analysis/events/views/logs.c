/* The markers that have a level, in order of time. */
#include "analysis/events/event.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"start", "Time", COLUMN_TIME, COLUMN_SHOWN},
    {"severity", "Level", COLUMN_TEXT, COLUMN_SHOWN},
    {"text", "Text", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"level", "Level's number", COLUMN_ID, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
};

static const Parameter parameters[] = {{"level", PARAMETER_CHOICE,
                                        "Only this level and higher ones", "trace",
                                        "trace|debug|info|warning|error|fatal"},
                                       LISTING_PARAMETER,
                                       {0}};

static void add(Table *table, const Filter *filter, const void *row)
{
    const MarkerRow *marker = row;
    g_autoptr(GString) text = g_string_new(NULL);
    TABLE_ADD(table, cell_time(filter, marker->span.start_ns),
              cell_text(marker_level_name(filter, marker)),
              cell_text(marker_name(filter->capture, marker, text)),
              cell_text(label_thread(filter, marker->span.lane)), cell_integer(marker->level),
              cell_integer(marker->span.lane));
}

static bool is_listed(const void *row, const void *least_level)
{
    const MarkerRow *marker = row;
    return marker->is_log && MAX(marker->level, 0) >= *(const int64_t *)least_level;
}

static Table *run(const Filter *filter, GError **error)
{
    int64_t least_level = filter_number(filter, "level");
    Listing listing = {filter_selection(filter, STREAM_MARKERS),
                       columns,
                       G_N_ELEMENTS(columns),
                       add,
                       .keeps = is_listed,
                       .context = &least_level};
    return listing_run(filter, &listing, error);
}

const View logs_view = {.name = "logs",
                        .summary = "Each line from tickscope_log, with its level",
                        .parameters = parameters,
                        .text_row_limit = 50,
                        .pages_itself = true,
                        .run = run};
