/* File I/O by call stack. */
#include "analysis/file_io/file_io.h"
#include "analysis/query/view.h"
#include "analysis/stacks/stack_table.h"

/* In the order of the choices of "weight". */
static const ColumnKind weight_kinds[] = {COLUMN_DURATION, COLUMN_BYTES, COLUMN_COUNT};

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(EventScope) scope = NULL;
    if (!event_scope_choose(filter, &scope, error))
        return NULL;
    int64_t weight = filter_number(filter, "weight");
    g_auto(StackTally) tally = stack_tally_start(filter);
    Selection selection = filter_selection(filter, STREAM_FILE_IO);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const FileIoRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        int64_t weights[] = {row->span.duration_ns, file_io_bytes(row), 1};
        if (file_io_counts(filter, row) &&
            event_scope_holds(scope, &(Span){row->span.lane, row->span.start_ns, 0}))
            stack_tally_add(&tally, row->span.lane, row->stack_id, weights[weight]);
    }
    Table *table = stack_table_new(filter, tally.counts, weight_kinds[weight], error);
    return table ? view_explain_absence(filter, STREAM_FILE_IO, table) : NULL;
}

static const Parameter parameters[] = {
    {"weight", PARAMETER_CHOICE, "What to add up", "time", "time|bytes|calls"},
    STACK_TABLE_PARAMETERS,
    UNGROUPED_PARAMETER,
    EVENT_SCOPE_PARAMETERS,
    {0}};

const View file_io_stacks_view = {.name = "file-io-stacks",
                                  .summary = "File I/O by call stack",
                                  .parameters = parameters,
                                  .text_row_limit = 100,
                                  .run = run};
