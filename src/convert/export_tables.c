#include "convert/export_tables.h"

#include "base/error.h"
#include "sql/virtual_table.h"
#include "store/streams/rows_events.h"

static bool has_column(const SqlTable *table, const char *name)
{
    const SqlColumn *column = table->columns;
    while (column->name && !g_str_equal(column->name, name))
        column++;
    return column->name;
}

bool export_hides_processes(const Filter *filter)
{
    return filter->process_ids->len < capture_last_id(filter->capture, STREAM_PROCESSES);
}

static bool hides_time(const Filter *filter)
{
    return filter_text(filter, "from") || filter_text(filter, "to");
}

bool export_is_narrowed(const Filter *filter)
{
    return export_hides_processes(filter) || hides_time(filter);
}

static void add_range(GString *sql, const Filter *filter, const SqlTable *table)
{
    const char *start = NULL, *end = NULL;
    for (const SqlColumn *column = table->columns; column->name; column++) {
        start = column->role == ROLE_START ? column->name : start;
        end = column->role == ROLE_END_TIME ? column->name : end;
    }
    /* A list of spans, such as the frames, has no index on its start. */
    start = start ?: end ? "start" : NULL;
    if (!start)
        return;
    g_string_append_printf(sql, " AND %s <= %ld AND (%s >= %ld", start, filter->to_ns, end ?: start,
                           filter->from_ns);
    /* A block lasts until it is freed, and an argument as long as its event. */
    if (has_column(table, "freed_at"))
        g_string_append_printf(sql, " OR ifnull(freed_at >= %ld, 1)", filter->from_ns);
    if (table->stream == STREAM_EVENT_ARGUMENTS)
        g_string_append_printf(sql,
                               " OR event_id IN (SELECT event_id FROM events WHERE start < %ld)",
                               filter->from_ns);
    g_string_append_c(sql, ')');
}

static void add_view(GString *sql, const Filter *filter, const SqlTable *table)
{
    g_string_append_printf(sql, "CREATE TEMP VIEW %s AS SELECT * FROM main.%s WHERE 1", table->name,
                           table->name);
    /* Nothing tells whose the rows of such a dictionary are, or when they were used. */
    if (export_is_narrowed(filter) && !table->layout && table->source == SOURCE_DICTIONARY &&
        !has_column(table, "process_id"))
        g_string_append(sql, " AND 0");
    if (hides_time(filter))
        add_range(sql, filter, table);
    if (export_hides_processes(filter) && has_column(table, "process_id")) {
        /* A loss or a counter of no one process concerns all. */
        bool is_shared = schema_of(table->stream)->lane_is_optional ||
                         table->stream == STREAM_COUNTERS || table->stream == STREAM_COUNTER_NAMES;
        g_string_append_printf(sql, " AND ifnull(process_id, %d) IN (0", is_shared ? 0 : -1);
        for (guint i = 0; i < filter->process_ids->len; i++)
            g_string_append_printf(sql, ", %ld", id_set_at(filter->process_ids, i));
        g_string_append_c(sql, ')');
    }
    if (table->source == SOURCE_INSTRUCTIONS || table->source == SOURCE_ACCESSES)
        g_string_append(sql, " AND EXISTS (SELECT 1 FROM traces)");
    g_string_append_c(sql, ';');
}

sqlite3 *export_tables_open(const Filter *filter, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    for (const SqlTable *table = sql_tables(); table->name; table++)
        add_view(sql, filter, table);
    g_autoptr(sqlite3) connection = NULL;
    if (sqlite3_open(":memory:", &connection) || virtual_tables_create(connection, filter) ||
        sqlite3_exec(connection, sql->str, NULL, NULL, NULL)) {
        error_set(error, "cannot start SQLite: %s", sqlite3_errmsg(connection));
        return NULL;
    }
    return g_steal_pointer(&connection);
}
