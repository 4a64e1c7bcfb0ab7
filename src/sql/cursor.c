#include "sql/cursor.h"

#include <xxhash.h>

#include "analysis/events/event.h"
#include "analysis/instructions/walk.h"
#include "sql/plan.h"

typedef struct Cursor {
    sqlite3_vtab_cursor base;
    VirtualTable *table;
    Limits limits;
    SqlRow current; /* its row is NULL at the end */

    Scan *scan; /* for a timed table */
    Ancestry *ancestry;
    int64_t twin_count; /* rows just before this one that have its lane and start */
    Span previous;

    int64_t place; /* for the others: the id, or the number of candidates used */
    int64_t id;
    GArray *entries;
    Walk *walk;
} Cursor;

static bool is_single(Interval interval)
{
    return interval.low == interval.high;
}

int cursor_open(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    Cursor *cursor = g_new0(Cursor, 1);
    cursor->table = (VirtualTable *)table;
    cursor->current = (SqlRow){.filter = cursor->table->filter, .text = g_string_new(NULL)};
    cursor->entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    cursor->ancestry = ancestry_new();
    *result = &cursor->base;
    return SQLITE_OK;
}

int cursor_close(sqlite3_vtab_cursor *base)
{
    Cursor *cursor = (Cursor *)base;
    g_clear_pointer(&cursor->scan, scan_free);
    ancestry_free(cursor->ancestry);
    walk_free(cursor->walk);
    g_array_unref(cursor->entries);
    g_string_free(cursor->current.text, TRUE);
    g_free(cursor);
    return SQLITE_OK;
}

/* Narrows to where the event `id` lies. Its ancestors and descendants lie there too. */
static bool narrow_to_event(Cursor *cursor, int64_t id, bool with_descendants, int64_t *lane,
                            Selection *selection)
{
    EventRow event;
    if (!event_find(cursor->current.filter->capture, id, &event))
        return false;
    *lane = event.span.lane;
    *selection =
        selection_of_lane(selection->kind, lane, event.span.start_ns,
                          with_descendants ? span_end_ns(&event.span) : event.span.start_ns);
    return true;
}

static Scan *start_scan(Cursor *cursor)
{
    const Limits *limits = &cursor->limits;
    Interval start = limits->of[ROLE_START], end = limits->of[ROLE_END_TIME];
    Selection selection = {.kind = cursor->table->schema->stream,
                           .from_ns = MAX(start.low, end.low),
                           .to_ns = MIN(start.high, end.high)};
    /* A row that starts before `to` and ends after a later `from` touches all that lies between. */
    selection.from_ns = MIN(selection.from_ns, selection.to_ns);
    int64_t lane = limits->of[ROLE_LANE].low;
    if (is_single(limits->of[ROLE_LANE])) {
        selection.lanes = &lane;
        selection.lane_count = 1;
    } else if (limits->candidates) {
        selection.lanes = &g_array_index(limits->candidates, int64_t, 0);
        selection.lane_count = limits->candidates->len;
    }
    bool found = true;
    if (is_single(limits->of[ROLE_ID])) {
        int64_t id = limits->of[ROLE_ID].low;
        if (limits->needs_parents)
            found = narrow_to_event(cursor, id, false, &lane, &selection);
        else
            found = (selection.id = id) != 0;
    } else if (is_single(limits->of[ROLE_PARENT])) {
        found = narrow_to_event(cursor, limits->of[ROLE_PARENT].low, true, &lane, &selection);
    }
    return found ? scan_new(cursor->current.filter->capture, &selection) : NULL;
}

static void next_timed_row(Cursor *cursor)
{
    const SqlTable *table = cursor->table->schema;
    const Span *span = cursor->scan ? scan_next(cursor->scan) : NULL;
    while (span && table->keeps && !table->keeps(span, cursor->current.filter->capture))
        span = scan_next(cursor->scan);
    cursor->current.row = span;
    if (!span)
        return;
    bool is_twin =
        span->lane == cursor->previous.lane && span->start_ns == cursor->previous.start_ns;
    cursor->twin_count = is_twin ? cursor->twin_count + 1 : 0;
    cursor->previous = *span;
    if (cursor->limits.needs_parents)
        cursor->current.parent_id = ancestry_add(cursor->ancestry, cursor->current.row);
}

static void next_dictionary_row(Cursor *cursor)
{
    const GArray *candidates = cursor->limits.candidates;
    int64_t last_id = virtual_table_last_id(cursor->table);
    int64_t last_place =
        candidates ? candidates->len : MIN(last_id, cursor->limits.of[ROLE_ID].high);
    if (!candidates)
        cursor->place = MAX(cursor->place, virtual_table_first_id(cursor->table) - 1);
    cursor->current.row = NULL;
    while (!cursor->current.row && cursor->place < last_place) {
        cursor->id = candidates ? id_set_at(candidates, cursor->place) : cursor->place + 1;
        cursor->place++;
        cursor->current.row = virtual_table_find(cursor->table, cursor->id);
    }
}

static void next_stack_entry(Cursor *cursor)
{
    Interval depths = cursor->limits.of[ROLE_DEPTH];
    SqlRow *current = &cursor->current;
    current->depth++;
    while (current->depth >= cursor->entries->len || current->depth > depths.high) {
        next_dictionary_row(cursor);
        if (!current->row)
            return;
        capture_expand_stack(current->filter->capture, cursor->id, cursor->entries);
        current->depth = depths.low;
    }
    current->entry = &g_array_index(cursor->entries, StackEntry, current->depth);
}

static bool is_of_trace(const Cursor *cursor)
{
    SqlSource source = cursor->table->schema->source;
    return source == SOURCE_INSTRUCTIONS || source == SOURCE_ACCESSES;
}

static void next_trace_row(Cursor *cursor)
{
    Walk *walk = cursor->walk;
    Interval seqs = cursor->limits.of[ROLE_START];
    bool of_accesses = cursor->table->schema->source == SOURCE_ACCESSES;
    bool has_begun = cursor->current.row;
    bool found = has_begun && of_accesses && walk_next_access(walk);
    for (int64_t seq = has_begun ? walk->seq + 1 : seqs.low;
         !found && seq <= seqs.high && walk_go_to(walk, seq); seq = walk->seq + 1)
        found = !of_accesses || walk_next_access(walk);
    cursor->current.row = found ? walk : NULL;
}

int cursor_next(sqlite3_vtab_cursor *base)
{
    Cursor *cursor = (Cursor *)base;
    if (cursor->table->schema->source == SOURCE_TIMED)
        next_timed_row(cursor);
    else if (cursor->table->schema->source == SOURCE_STACK_ENTRIES)
        next_stack_entry(cursor);
    else if (is_of_trace(cursor))
        next_trace_row(cursor);
    else
        next_dictionary_row(cursor);
    return SQLITE_OK;
}

int cursor_start(sqlite3_vtab_cursor *base, int flags, const char *plan, int value_count,
                 sqlite3_value **values)
{
    Cursor *cursor = (Cursor *)base;
    Limits *limits = &cursor->limits;
    *limits = plan_limits(cursor->table, flags, plan, value_count, values);
    cursor->current.row = NULL;
    g_clear_pointer(&cursor->scan, scan_free);
    if (limits->nothing)
        return SQLITE_OK;
    if (cursor->table->schema->source == SOURCE_TIMED) {
        cursor->scan = start_scan(cursor);
        cursor->previous = (Span){.start_ns = -1};
    } else if (is_of_trace(cursor)) {
        cursor->walk = cursor->walk ? cursor->walk : walk_new(cursor->current.filter->capture);
    } else {
        if (is_single(limits->of[ROLE_ID]))
            limits->candidates = NULL;
        cursor->place = MAX(limits->of[ROLE_ID].low - 1, 0);
        g_array_set_size(cursor->entries, 0);
    }
    return cursor_next(base);
}

int cursor_at_end(sqlite3_vtab_cursor *base)
{
    return !((Cursor *)base)->current.row;
}

int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    Cursor *cursor = (Cursor *)base;
    Cell cell = sql_column_get(&cursor->table->schema->columns[column], &cursor->current);
    if (cell.type == CELL_INTEGER)
        sqlite3_result_int64(result, cell.integer);
    else if (cell.type == CELL_REAL)
        sqlite3_result_double(result, cell.real);
    else if (cell.type == CELL_TEXT)
        sqlite3_result_text(result, cell.text, -1, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

/* SQLite answers `a OR b` with two scans and drops rows whose id it has seen, so a row's id must
 * not depend on the scan that found it. */
int cursor_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *result)
{
    const Cursor *cursor = (Cursor *)base;
    const SqlTable *schema = cursor->table->schema;
    if (schema->source == SOURCE_TIMED && schema_of(schema->stream)->key_column) {
        *result = row_key(schema_of(schema->stream), cursor->current.row);
    } else if (schema->source == SOURCE_TIMED) {
        int64_t twin = cursor->previous.duration_ns && schema->stream != STREAM_LOSSES
                           ? 0
                           : cursor->twin_count;
        *result = XXH3_64bits_withSeed(&cursor->previous, sizeof(Span), twin) >> 1;
    } else if (is_of_trace(cursor)) {
        *result = (uint64_t)cursor->walk->seq << 16 | (cursor->walk->access_number + 1);
    } else if (schema->source == SOURCE_STACK_ENTRIES) {
        *result = (uint64_t)cursor->id << 20 | cursor->current.depth;
    } else {
        *result = cursor->id;
    }
    return SQLITE_OK;
}
