/* The tables of a trace's views: a view's own columns, and then the same costs in each. */
#pragma once

#include "analysis/instructions/profile.h"
#include "analysis/query/label.h"
#include "analysis/query/view.h"

/* `shown` has the keys of the costs that a terminal shows, each with a space before and after. The
 * costs go before the last `trailing_count` own columns. */
Table *trace_table_new(const Column *own, int own_count, int trailing_count, const char *shown);

/* `own` has a cell for each of the view's own columns. Returns the row's number. */
int trace_table_add(Table *table, int parent, const Cell *own, const TraceCosts *costs,
                    const TraceProfile *profile);
#define TRACE_TABLE_ADD(table, parent, costs, profile, ...)                                        \
    trace_table_add(table, parent, (const Cell[]){__VA_ARGS__}, costs, profile)

/* Adds the note that misses are simulated; or, if there is no trace, how to get one. */
Table *trace_table_finish(const Filter *filter, Table *table);

/* Returns false, with a note on how to get one, if the capture has no trace. */
bool trace_is_present(const Filter *filter, Table *table);

/* "0x55d0c0de1234". */
const char *address_label(const Filter *filter, uint64_t address);

/* "physics.c:40", or NULL. */
const char *location_label(const Filter *filter, const LocationRow *location);

static inline const CodeRow *site_code(Capture *capture, const TraceSite *site)
{
    return capture_get(capture, STREAM_CODE, site->code_id);
}

/* With addresses in its module's own numbering, as objdump shows them. */
InstructionText site_text(Capture *capture, const TraceSite *site);

// clang-format off
#define TRACE_FUNCTION_PARAMETERS \
    {"function", PARAMETER_TEXT, "The function (the one that ran the most instructions)"}, \
    {"function-id", PARAMETER_INTEGER, "Or its function_id"}
// clang-format on

/* The sites of the function that those choose, by address; NULL if it is not in the trace. */
GPtrArray *trace_chosen_sites(const Filter *filter, const TraceProfile *profile, GError **error);

/* The instruction's line in the file of its function: for what was inlined from another file, the
 * line of the call. */
const LocationRow *site_own_location(Capture *capture, const TraceSite *site);
