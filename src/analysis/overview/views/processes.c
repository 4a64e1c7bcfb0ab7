/* Every process in the capture, visible or not, since this is where people choose them. */
#include "analysis/query/label.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"process", "Process", COLUMN_TEXT, COLUMN_SHOWN},
    {"name", "Name", COLUMN_TEXT, COLUMN_EXTRA},
    {"pid", "pid", COLUMN_ID, COLUMN_EXTRA},
    {"ppid", "Parent", COLUMN_ID, COLUMN_SHOWN},
    {"is_title", "Title", COLUMN_FLAG, COLUMN_SHOWN},
    {"visible", "Visible", COLUMN_FLAG, COLUMN_EXTRA},
    {"threads", "Threads", COLUMN_COUNT, COLUMN_SHOWN},
    {"command", "Command", COLUMN_TEXT, COLUMN_SHOWN},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
};

static Table *run(const Filter *filter, GError **error)
{
    Capture *capture = filter->capture;
    int64_t last_id = capture_last_id(capture, STREAM_PROCESSES);
    g_autofree int64_t *thread_counts = g_new0(int64_t, last_id + 1);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_THREADS); id++)
        thread_counts[capture_process(capture, capture_thread(capture, id)->process_id)->id]++;

    Table *table = TABLE_NEW(columns);
    for (int64_t id = 1; id <= last_id; id++) {
        const ProcessRow *process = capture_process(capture, id);
        if (process->id)
            TABLE_ADD(table, cell_text(label_process(filter, id)), cell_text(process->name),
                      cell_integer(process->pid), cell_id(process->parent_pid),
                      cell_integer(process->is_title != 0),
                      cell_integer(filter_has_process(filter, id)), cell_integer(thread_counts[id]),
                      cell_text(process->command), cell_integer(id));
    }
    table_sort(table, "-is_title", error);
    return table;
}

const View processes_view = {
    .name = "processes", .summary = "Every process in the capture", .run = run};
