/* What follows from a row of file I/O, the same in every view. */
#pragma once

#include "analysis/filter.h"
#include "store/rows_io.h"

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
