/* Flows one by one, with their latency. */
#include <inttypes.h>

#include "analysis/events/flow.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"from", "From", COLUMN_TEXT, COLUMN_SHOWN},
    {"from_lane", "On", COLUMN_TEXT, COLUMN_SHOWN},
    {"to", "To", COLUMN_TEXT, COLUMN_SHOWN},
    {"to_lane", "On", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"latency", "Latency", COLUMN_DURATION, COLUMN_SHOWN},
    {"flow", "Flow", COLUMN_TEXT, COLUMN_EXTRA},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const LinkRow *link = row;
    char id[24];
    g_snprintf(id, sizeof id, "%" PRIu64, link->value);
    TABLE_ADD(table, cell_text(flow_event_name(filter, link, FLOW_SOURCE)),
              cell_text(label_lane(filter, link->from_lane_id)),
              cell_text(flow_event_name(filter, link, FLOW_TARGET)),
              cell_text(label_lane(filter, link->to_lane_id)),
              cell_time(filter, link->span.start_ns), cell_integer(link->span.duration_ns),
              cell_text(id), cell_integer(link->span.lane));
}

static bool is_flow(const void *row, const void *context G_GNUC_UNUSED)
{
    return ((const LinkRow *)row)->kind == LINK_FLOW;
}

static Table *run(const Filter *filter, GError **error)
{
    Listing listing = {filter_selection(filter, STREAM_LINKS), columns, G_N_ELEMENTS(columns), add,
                       .keeps = is_flow};
    Table *table = listing_run(filter, &listing, error);
    if (table && table->row_count == 0)
        table_note(table, "A title reports flows with tickscope_flow_out and tickscope_flow_in.");
    return table;
}

const View flows_view = {.name = "flows",
                         .summary = "Each flow from one event to another, with its latency",
                         .parameters = PARAMETERS(LISTING_PARAMETER),
                         .text_row_limit = 50,
                         .pages_itself = true,
                         .run = run};
