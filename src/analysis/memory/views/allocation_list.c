/* Allocations one by one. */
#include "analysis/memory/allocations.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"address", "Address", COLUMN_TEXT, COLUMN_SHOWN},
    {"bytes", "Size", COLUMN_BYTES, COLUMN_SHOWN},
    {"start", "Time", COLUMN_TIME, COLUMN_SHOWN},
    {"lifetime", "Lifetime", COLUMN_DURATION, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"metadata", "Metadata", COLUMN_ID, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"stack_id", "Stack id", COLUMN_ID, COLUMN_EXTRA},
};

static void add(Table *table, const Filter *filter, const void *item)
{
    const AllocationRow *row = item;
    g_autoptr(GString) text = g_string_new(NULL);
    TABLE_ADD(table, cell_address(text, row->address), cell_integer(row->size_bytes),
              cell_time(filter, row->span.start_ns),
              cell_if(!(row->flags & ALLOCATION_NOT_FREED), cell_integer(row->span.duration_ns)),
              cell_text(label_thread(filter, row->span.lane)), cell_integer(row->metadata),
              cell_integer(row->span.lane), cell_id(row->stack_id));
}

static Table *run(const Filter *filter, GError **error)
{
    g_auto(AllocationChoice) choice;
    if (!allocation_choice_init(&choice, filter, error))
        return NULL;
    Listing listing = {
        choice.selection,  columns, G_N_ELEMENTS(columns), add, .keeps = allocation_is_chosen,
        .context = &choice};
    return memory_explain(filter, listing_run(filter, &listing, error));
}

static const Parameter parameters[] = {
    ALLOCATION_PARAMETERS("all"),
    LISTING_PARAMETER,
    {"sort", PARAMETER_TEXT, "A column's key; with a leading - from the largest down", "start"},
    {0}};

const View allocation_list_view = {.name = "allocation-list",
                                   .summary = "Each allocation, in order of time",
                                   .parameters = parameters,
                                   .text_row_limit = 50,
                                   .pages_itself = true,
                                   .run = run};
