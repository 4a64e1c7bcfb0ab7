#include "sql/tables_memory.h"

#include "sql/columns.h"
#include "store/streams/rows_memory.h"

static Cell get_freed_at(const SqlRow *row, int64_t flags)
{
    return cell_if(!(flags & ALLOCATION_NOT_FREED), cell_integer(span_end_ns(row->row)));
}

static Cell get_allocator(const SqlRow *row, int64_t id)
{
    const AllocatorRow *allocator = capture_get(row->filter->capture, STREAM_ALLOCATORS, id);
    return cell_text(allocator->name);
}

static Cell get_remainder(const SqlRow *row, int64_t flags)
{
    (void)row;
    return cell_integer(!!(flags & ALLOCATION_REMAINDER));
}

// clang-format off
#define BLOCK(field) AT(AllocationRow, field)
const SqlColumn allocations_columns[] = {
    LANE_THREAD_COLUMNS,
    TIME_COLUMN,
    {"address", SQL_INTEGER, NULL, BLOCK(address), 0, "In the title"},
    {"size", SQL_INTEGER, NULL, BLOCK(size_bytes), 0, "Bytes asked for; whole pages for a mapping"},
    {"freed_at", SQL_INTEGER, get_freed_at, BLOCK(flags), 0, "NULL if it was not freed"},
    {"allocator", SQL_TEXT, get_allocator, BLOCK(allocator_id), 0, "'heap', 'virtual' or 'custom 7'"},
    {"metadata", SQL_INTEGER, NULL, BLOCK(metadata), 0, "As a custom allocator gave it; else 0"},
    {"stack_id", SQL_INTEGER, get_id_or_null, BLOCK(stack_id), 0, NULL},
    {"remainder", SQL_INTEGER, get_remainder, BLOCK(flags), 0, "1 for what is left of an earlier block"},
    {0}};
// clang-format on
