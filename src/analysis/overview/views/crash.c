/* The signal that the title died of, and under it the calls of the last stack. */
#include "store/read/crash.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"text", "Crash", COLUMN_TEXT, COLUMN_SHOWN},
    {"is_call", "Is a call of the stack", COLUMN_FLAG, COLUMN_EXTRA},
};

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    Table *table = TABLE_NEW(columns);
    g_auto(GStrv) lines = capture_describe_crash(filter->capture);
    for (char **line = lines; *line; line++)
        TABLE_ADD(table, cell_text(*line), cell_integer(line != lines));
    return table;
}

const View crash_view = {.name = "crash",
                         .summary = "The signal that the title died of, its thread and its stack",
                         .run = run};
