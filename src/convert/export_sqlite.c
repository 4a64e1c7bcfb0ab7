#include "base/error.h"
#include "convert/descriptor_vfs.h"
#include "convert/export.h"
#include "convert/export_stack_frames.h"

/* Stacks and functions belong to no process or time, so a narrowed export has those that its other
 * rows use. */
static bool is_shared(const SqlTable *table)
{
    return g_str_equal(table->name, "stacks") || g_str_equal(table->name, "functions");
}

static void add_table(GString *sql, const SqlTable *table)
{
    g_string_append_printf(sql, "CREATE TABLE copy.%s(", table->name);
    for (const SqlColumn *column = table->columns; column->name; column++)
        g_string_append_printf(sql, "\"%s\" %s%s", column->name, sql_type_name(column->type),
                               column[1].name ? ", " : ");");
    if (!is_shared(table))
        g_string_append_printf(sql, "INSERT INTO copy.%s SELECT * FROM %s;", table->name,
                               table->name);
}

/* Copies a shared table, after all that refer to it. */
static bool copy_shared(sqlite3 *connection, const Filter *filter, const char *name,
                        const char *key)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "INSERT INTO copy.%s SELECT * FROM main.%s", name, name);
    if (export_is_narrowed(filter)) {
        g_string_append_printf(sql, " WHERE %s IN (SELECT NULL", key);
        for (const SqlTable *table = sql_tables(); table->name; table++) {
            bool are_lines = table->source == SOURCE_STACK_ENTRIES;
            for (const SqlColumn *column = table->columns + are_lines; column->name; column++) {
                if (g_str_has_suffix(column->name, key))
                    g_string_append_printf(sql, " UNION SELECT %s FROM copy.%s", column->name,
                                           are_lines ? "stack_lines" : table->name);
            }
        }
        g_string_append_c(sql, ')');
    }
    return sqlite3_exec(connection, sql->str, NULL, NULL, NULL) == SQLITE_OK;
}

bool export_sqlite(const Filter *filter, int fd, GError **error)
{
    g_autofree char *uri = descriptor_vfs_uri(fd);
    g_autoptr(sqlite3) connection = export_tables_open(filter, error);
    if (!connection)
        return false;
    char *attach =
        sqlite3_mprintf("ATTACH %Q AS copy; PRAGMA copy.journal_mode = OFF; BEGIN;", uri);
    g_autoptr(GString) sql = g_string_new(attach);
    sqlite3_free(attach);
    const SqlTable *stack_frames = NULL;
    for (const SqlTable *table = sql_tables(); table->name; table++) {
        if (table->source == SOURCE_STACK_ENTRIES)
            stack_frames_declare(sql, stack_frames = table);
        else
            add_table(sql, table);
    }
    return (sqlite3_exec(connection, sql->str, NULL, NULL, NULL) == SQLITE_OK &&
            copy_shared(connection, filter, "stacks", "stack_id") &&
            stack_frames_fill(connection, stack_frames, filter->capture) &&
            copy_shared(connection, filter, "functions", "function_id") &&
            sqlite3_exec(connection, "COMMIT", NULL, NULL, NULL) == SQLITE_OK) ||
           error_set(error, "cannot write the database: %s; name another file with -o",
                     sqlite3_errmsg(connection));
}
