/* What one function is called and where it is defined. */
#include "analysis/query/label.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"signature", "Signature", COLUMN_TEXT, COLUMN_SHOWN},
    {"module", "Module", COLUMN_TEXT, COLUMN_SHOWN},
    {"file", "File", COLUMN_TEXT, COLUMN_SHOWN},
    {"line", "Line", COLUMN_ID, COLUMN_SHOWN},
    {"file_id", "File id", COLUMN_ID, COLUMN_LINK},
};

static const Parameter parameters[] = {
    {"function-id", PARAMETER_INTEGER, "The function's function_id"}, {0}};

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    Capture *capture = filter->capture;
    const FunctionRow *function = capture_function(capture, filter_number(filter, "function-id"));
    const FileRow *file = capture_file(capture, function->file_id);
    Table *table = TABLE_NEW(columns);
    if (function->id)
        TABLE_ADD(table, cell_text(function->name), cell_text(function->signature),
                  cell_text(label_module(capture, function->module_id)),
                  cell_if(file->id, cell_text(file->path)), cell_id(function->line),
                  cell_id(file->id));
    else
        table_note(table, "The capture has no such function.");
    return table;
}

const View function_facts_view = {.name = "function-facts",
                                  .summary = "One function",
                                  .parameters = parameters,
                                  .run = run,
                                  .unlisted = true};
