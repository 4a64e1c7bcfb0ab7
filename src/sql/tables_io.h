/* The columns of the SQL tables of file I/O. */
#pragma once

#include "sql/schema.h"

extern const SqlColumn file_io_columns[], ring_requests_columns[], drive_requests_columns[];
