#include "analysis/file_io/file_io.h"

#include <inttypes.h>

#include "analysis/events/event_pattern.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

#define ERRNO_LIMIT 4096

static const Column columns[] = {
    {"op", "Operation", COLUMN_TEXT, COLUMN_SHOWN},
    {"path", "Path", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"offset", "Offset", COLUMN_COUNT, COLUMN_SHOWN},
    {"bytes", "Bytes", COLUMN_BYTES, COLUMN_SHOWN},
    {"source", "From", COLUMN_TEXT, COLUMN_SHOWN},
    {"call", "Call", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"problem", "Problem", COLUMN_TEXT, COLUMN_SHOWN},
    {"size", "Asked for", COLUMN_BYTES, COLUMN_EXTRA},
    {"disk_bytes", "Asked of the drive", COLUMN_BYTES, COLUMN_EXTRA},
    {"deleted", "Deleted", COLUMN_FLAG, COLUMN_EXTRA},
    {"ring_id", "Ring", COLUMN_ID, COLUMN_EXTRA},
    {"registered", "Registered file", COLUMN_FLAG, COLUMN_EXTRA},
    {"batch_size", "Batch of", COLUMN_COUNT, COLUMN_EXTRA},
    {"queue_depth", "Queue depth", COLUMN_COUNT, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"stack_id", "Stack id", COLUMN_ID, COLUMN_LINK},
};

const char *file_io_title(const FileIoRow *row, GString *title)
{
    const char *slash = strrchr(row->path, '/');
    if (*row->path)
        g_string_printf(title, "%s %s", file_op_name(row->op),
                        slash && slash[1] ? slash + 1 : row->path);
    else
        g_string_assign(title, row->call);
    return title->str;
}

static const char *problem_of(const FileIoRow *row)
{
    if (row->flags & FILE_IO_NO_RESULT)
        return "Its end was not seen";
    return row->result < 0 && row->result > -ERRNO_LIMIT ? g_strerror(-row->result) : NULL;
}

static void add(Table *table, const Filter *filter, const void *item)
{
    const FileIoRow *row = item;
    bool moves = row->op == FILE_OP_READ || row->op == FILE_OP_WRITE;
    TABLE_ADD(table, cell_text(file_op_name(row->op)),
              cell_if(row->op, cell_text(file_io_path(row))), cell_time(filter, row->span.start_ns),
              cell_integer(row->span.duration_ns), file_io_offset_cell(row),
              cell_if(moves, cell_integer(file_io_bytes(row))), cell_text(file_io_source(row)),
              cell_text(row->call), cell_text(label_thread(filter, row->thread_id)),
              cell_text(problem_of(row)), cell_if(moves, cell_integer(row->size_bytes)),
              cell_integer(row->disk_bytes), cell_integer(!!(row->flags & FILE_IO_DELETED)),
              cell_id(row->ring_id), cell_integer(!!(row->flags & FILE_IO_REGISTERED)),
              cell_id(row->batch_size), cell_id(row->queue_depth), cell_integer(row->thread_id),
              cell_id(row->stack_id));
}

const Parameter file_io_list_parameters[] = {
    {"op", PARAMETER_CHOICE, "Only this operation", "any", "any|open|read|write|sync|close"},
    EVENT_SCOPE_PARAMETERS,
    LISTING_PARAMETER,
    {0}};

static bool has_op(const void *row, const void *op)
{
    return ((const FileIoRow *)row)->op == *(const int64_t *)op;
}

Table *file_io_list(const Filter *filter, StreamKind kind, GError **error)
{
    g_autoptr(EventScope) scope = NULL;
    if (!event_scope_choose(filter, &scope, error))
        return NULL;
    int64_t op = filter_number(filter, "op");
    Listing listing = {filter_selection(filter, kind),
                       columns,
                       G_N_ELEMENTS(columns),
                       add,
                       scope,
                       op ? has_op : NULL,
                       &op};
    return listing_run(filter, &listing, error);
}

const char *file_io_ring_label(const Filter *filter, int64_t ring_id)
{
    const RingRow *ring = capture_get(filter->capture, STREAM_RINGS, ring_id);
    if (filter->process_ids->len == 1)
        return label_printf(filter, "Ring %" PRId64, ring_id);
    return label_printf(filter, "Ring %" PRId64 ", %s", ring_id,
                        label_process(filter, ring->process_id));
}
