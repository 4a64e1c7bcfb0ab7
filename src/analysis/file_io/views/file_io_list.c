/* File operations one by one, in order of time. */
#include "analysis/file_io/file_io.h"
#include "analysis/query/view.h"

static Table *run(const Filter *filter, GError **error)
{
    return file_io_list(filter, STREAM_FILE_IO, error);
}

const View file_io_list_view = {.name = "file-io-list",
                                .summary = "Each file operation, in order of time",
                                .parameters = file_io_list_parameters,
                                .text_row_limit = 50,
                                .pages_itself = true,
                                .run = run};
