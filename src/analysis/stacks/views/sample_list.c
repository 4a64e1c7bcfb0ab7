/* Samples one by one, in order of time, each with the function that it fell in. */
#include "analysis/events/event_pattern.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"caller", "Called from", COLUMN_TEXT, COLUMN_SHOWN},
    {"module", "Module", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Time", COLUMN_TIME, COLUMN_SHOWN},
    {"cpu", "Core", COLUMN_ID, COLUMN_SHOWN},
    {"file", "File", COLUMN_TEXT, COLUMN_EXTRA},
    {"line", "Line", COLUMN_ID, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
    {"stack_id", "Stack id", COLUMN_ID, COLUMN_LINK},
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const SampleRow *sample = row;
    Capture *capture = filter->capture;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    capture_expand_stack(capture, sample->stack_id, entries);
    const StackEntry *top = entries->len ? &g_array_index(entries, StackEntry, 0) : NULL;
    const LocationRow *location = top ? top->location : capture_location(capture, 0);
    const FileRow *file = capture_file(capture, location->file_id);
    TABLE_ADD(table, cell_text(top ? label_stack_entry(filter, top) : "[no stack]"),
              cell_text(entries->len > 1 ? label_stack_entry(filter, top + 1) : NULL),
              cell_text(top ? label_module(capture, top->frame->module_id) : NULL),
              cell_text(label_thread(filter, sample->span.lane)),
              cell_time(filter, sample->span.start_ns),
              cell_if(sample->cpu >= 0, cell_integer(sample->cpu)),
              cell_if(file->id, cell_text(file->path)), cell_id(location->line),
              cell_integer(sample->span.lane), cell_id(location->function_id),
              cell_id(sample->stack_id));
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(EventScope) scope = NULL;
    if (!event_scope_choose(filter, &scope, error))
        return NULL;
    Listing listing = {filter_selection(filter, STREAM_SAMPLES), columns, G_N_ELEMENTS(columns),
                       add, scope};
    return listing_run(filter, &listing, error);
}

const View sample_list_view = {.name = "sample-list",
                               .summary = "Function Calls: each sample, in order of time",
                               .parameters = PARAMETERS(EVENT_SCOPE_PARAMETERS, LISTING_PARAMETER),
                               .text_row_limit = 50,
                               .pages_itself = true,
                               .run = run};
