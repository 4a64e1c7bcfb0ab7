/* io_uring requests one by one, in order of submission. */
#include "analysis/file_io/file_io.h"
#include "analysis/query/view.h"

static Table *run(const Filter *filter, GError **error)
{
    Table *table = file_io_list(filter, STREAM_RING_REQUESTS, error);
    static const char *const keys[] = {"ring_id", "batch_size", "queue_depth"};
    for (size_t i = 0; table && i < G_N_ELEMENTS(keys); i++) {
        int column = table_find_column(table, keys[i]);
        if (column >= 0)
            table->columns[column].use = COLUMN_SHOWN;
    }
    return table;
}

const View ring_list_view = {.name = "ring-list",
                             .summary = "Each io_uring request, in order of submission",
                             .parameters = file_io_list_parameters,
                             .text_row_limit = 50,
                             .pages_itself = true,
                             .run = run};
