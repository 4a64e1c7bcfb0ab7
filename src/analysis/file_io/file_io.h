/* What follows from a row of file I/O, the same in every view. */
#pragma once

#include "analysis/query/filter.h"
#include "store/streams/rows_io.h"

/* "cache" or "disk" for a read whose source is known; else NULL. */
static inline const char *file_io_source(const FileIoRow *row)
{
    if (row->flags & FILE_IO_FROM_DISK)
        return "disk";
    return row->flags & FILE_IO_FROM_CACHE ? "cache" : NULL;
}

static inline Cell file_io_offset_cell(const FileIoRow *row)
{
    return cell_if(row->offset >= 0, cell_integer(row->offset));
}

/* The file's path, or a word for why the row has none. */
static inline const char *file_io_path(const FileIoRow *row)
{
    return *row->path ? row->path : row->op == FILE_OP_SYNC ? "[all files]" : "[unknown file]";
}

/* Writes a text such as "read assets.pack" into `title`, and returns that text. */
const char *file_io_title(const FileIoRow *row, GString *title);

/* Totals count an operation in the range that it starts in. */
static inline bool file_io_counts(const Filter *filter, const FileIoRow *row)
{
    return MAX(row->span.start_ns, filter->origin_ns) >= filter->from_ns;
}

/* Lists single operations of STREAM_FILE_IO or STREAM_RING_REQUESTS, with the parameters below. */
Table *file_io_list(const Filter *filter, StreamKind kind, GError **error);
extern const Parameter file_io_list_parameters[];

const char *file_io_ring_label(const Filter *filter, int64_t ring_id);

/* 0xFFrrggbb. A read from disk stands out from one that the cache served. */
static inline int64_t file_io_color(const FileIoRow *row)
{
    if (row->flags & FILE_IO_FROM_DISK)
        return 0xFFE69F00;
    if (row->op == FILE_OP_READ)
        return 0xFF56B4E9;
    return row->op == FILE_OP_WRITE || row->op == FILE_OP_SYNC ? 0xFFCC79A7 : 0xFF9AA0A8;
}
