/* Says which data an address is part of. Data is named by the id of a DataRow, or 0 for the heap.
 */
#pragma once

#include "analysis/query/filter.h"
#include "store/streams/rows_trace.h"

typedef struct DataSpan {
    uint64_t start;
    uint64_t size_bytes;
    int64_t data_id; /* rows of one module or file, and all stacks, have the first one's */
} DataSpan;

typedef struct DataMap {
    GArray *variables; /* these two of DataSpan, by address and without overlap */
    GArray *regions;
} DataMap;

DataMap *data_map_new(Capture *capture);
void data_map_free(DataMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DataMap, data_map_free)

/* Some span around `address`, all of which is the same data. */
DataSpan data_map_find(const DataMap *map, uint64_t address);

/* "particles", "Stack", "Heap", "Other data of libc.so.6". */
const char *data_label(const Filter *filter, int64_t data_id);

/* "heap", "stack", "global" or "file". */
const char *data_kind_label(Capture *capture, int64_t data_id);
