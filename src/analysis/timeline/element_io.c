/* Describes file operations and io_uring requests as elements. */
#include "analysis/file_io/file_io.h"
#include "analysis/timeline/element_table.h"

static void describe(Table *table, const Filter *filter, const char *kind, const FileIoRow *row)
{
    Span span = {row->thread_id, row->span.start_ns, row->span.duration_ns};
    g_autoptr(GString) name = g_string_new(NULL);
    element_add_plain(table, filter, kind, file_io_title(row, name), &span, file_io_color(row));
    element_set_stack(table, row->stack_id);
    span.duration_ns = 0;
    element_add_parents(table, filter, &span, INT64_MAX);
}

void element_describe_file(Table *table, const Filter *filter, const void *row)
{
    describe(table, filter, "file", row);
}

void element_describe_request(Table *table, const Filter *filter, const void *row)
{
    describe(table, filter, "request", row);
}
