/* The functions that were chosen, but could not be hooked safely. */
#include "analysis/calls/function_choice.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"reason", "Not hooked because", COLUMN_TEXT, COLUMN_SHOWN},
    FUNCTION_COLUMNS(COLUMN_SHOWN),
};

static Table *run(const Filter *filter, GError **error)
{
    Table *table = TABLE_NEW(columns);
    for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_SKIPPED_FUNCTIONS); id++) {
        const SkippedFunctionRow *skipped =
            capture_find(filter->capture, STREAM_SKIPPED_FUNCTIONS, id);
        if (!skipped)
            continue;
        int row = TABLE_ADD(table, cell_text(label_function(filter, skipped->function_id)),
                            cell_text(skipped->reason));
        function_fill_row(filter, table, row, skipped->function_id);
    }
    table_sort(table, "function", error);
    table_note(table, table->row_count ? "Their time counts as their callers' own."
                                       : "No function was skipped.");
    return table;
}

const View skipped_functions_view = {.name = "skipped-functions",
                                     .summary = "The functions that could not be hooked, and why",
                                     .text_row_limit = 100,
                                     .run = run};
