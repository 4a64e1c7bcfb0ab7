#include "sql/tables_io.h"

#include "analysis/file_io/file_io.h"
#include "sql/columns.h"

static Cell get_op(const SqlRow *row, int64_t field)
{
    (void)row;
    return cell_text(file_op_name(field));
}

static Cell get_drive_name(const SqlRow *row, int64_t field)
{
    return cell_text(
        ((const DriveRow *)capture_get(row->filter->capture, STREAM_DRIVES, field))->name);
}

#define FILE_GETTER(name, cell)                                                                    \
    static Cell name(const SqlRow *row, int64_t field)                                             \
    {                                                                                              \
        (void)field;                                                                               \
        const FileIoRow *io = row->row;                                                            \
        return cell;                                                                               \
    }
FILE_GETTER(get_path, cell_if(*io->path, cell_text(io->path)))
FILE_GETTER(get_offset, file_io_offset_cell(io))
FILE_GETTER(get_bytes, cell_integer(file_io_bytes(io)))
FILE_GETTER(get_error, cell_integer(io->result < 0 ? -(uint64_t)io->result : 0))
FILE_GETTER(get_result, cell_if(!(io->flags & FILE_IO_NO_RESULT), cell_integer(io->result)))
FILE_GETTER(get_source, cell_text(file_io_source(io)))
FILE_GETTER(get_deleted, cell_integer(!!(io->flags & FILE_IO_DELETED)))
FILE_GETTER(get_registered, cell_integer(!!(io->flags & FILE_IO_REGISTERED)))

// clang-format off
#define IO(field) AT(FileIoRow, field)
#define OPERATION_COLUMNS \
    SPAN_COLUMNS, \
    {"op", SQL_TEXT, get_op, IO(op), 0, "'open', 'read', 'write', 'sync' or 'close'"}, \
    {"path", SQL_TEXT, get_path, 0, 0, "Absolute, as it was at the time"}, \
    {"offset", SQL_INTEGER, get_offset, 0, 0, "Where in the file it began"}, \
    {"bytes", SQL_INTEGER, get_bytes, 0, 0, "Read or written"}, \
    {"error", SQL_INTEGER, get_error, 0, 0, "An errno; 0 if it did not fail"}, \
    {"stack_id", SQL_INTEGER, get_id_or_null, IO(stack_id), 0, "NULL if none was taken"}, \
    {"call", SQL_TEXT, NULL, IO(call), 0, "'pread64', 'page fault', 'io_uring readv'..."}, \
    {"size", SQL_INTEGER, NULL, IO(size_bytes), 0, "Bytes asked for"}, \
    {"result", SQL_INTEGER, get_result, 0, 0, "As the kernel returned it; NULL if not seen"}, \
    {"source", SQL_TEXT, get_source, 0, 0, "Of a read: 'cache' or 'disk'"}, \
    {"disk_bytes", SQL_INTEGER, NULL, IO(disk_bytes), 0, "Asked of a drive, with read-ahead"}, \
    {"deleted", SQL_INTEGER, get_deleted, 0, 0, "1 if the file had lost that path"}

const SqlColumn file_io_columns[] = {
    LANE_THREAD_COLUMNS,
    OPERATION_COLUMNS,
    {"ring_id", SQL_INTEGER, get_id_or_null, IO(ring_id), 0, "NULL unless through io_uring"},
    {0}};

const SqlColumn ring_requests_columns[] = {
    {"ring_id", SQL_INTEGER, NULL, LANE, ROLE_LANE, NULL},
    THREAD_COLUMNS(IO(thread_id), 0, 0),
    OPERATION_COLUMNS,
    {"registered", SQL_INTEGER, get_registered, 0, 0, "1 if it used a registered file"},
    {"batch_id", SQL_INTEGER, get_id_or_null, IO(batch_id), 0, "One for each system call"},
    {"batch_size", SQL_INTEGER, get_id_or_null, IO(batch_size), 0, "Requests in its batch"},
    {"queue_depth", SQL_INTEGER, NULL, IO(queue_depth), 0, "In flight once it was submitted"},
    {0}};

const SqlColumn drive_requests_columns[] = {
    {"drive", SQL_TEXT, get_drive_name, LANE, ROLE_OF_LANE, "'nvme0n1'"},
    {"drive_id", SQL_INTEGER, NULL, LANE, ROLE_LANE, NULL},
    SPAN_COLUMNS,
    {"op", SQL_TEXT, get_op, AT(DriveRequestRow, op), 0, "'read', 'write', 'sync' or 'other'"},
    {"bytes", SQL_INTEGER, NULL, AT(DriveRequestRow, size_bytes), 0, NULL},
    {"queue_depth", SQL_INTEGER, NULL, AT(DriveRequestRow, queue_depth), 0, "With this one"},
    {0}};
// clang-format on
