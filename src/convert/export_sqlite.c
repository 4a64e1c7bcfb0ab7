#include "base/error.h"
#include "convert/descriptor_vfs.h"
#include "convert/export.h"
#include "convert/export_tables.h"

/* Stacks and functions belong to no process or time, so a narrowed export has those that its other
 * rows use. Each table here comes after all that refer to it. */
static const struct {
    const char *table;
    const char *key;
} shared_tables[] = {
    {"stacks", "stack_id"}, {"stack_frames", "stack_id"}, {"functions", "function_id"}};

static bool is_shared(const SqlTable *table)
{
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(shared_tables); i++)
        found |= g_str_equal(table->name, shared_tables[i].table);
    return found;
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

static void add_uses(GString *sql, const char *key)
{
    g_string_append_printf(sql, " WHERE %s IN (SELECT NULL", key);
    for (const SqlTable *table = sql_tables(); table->name; table++) {
        for (const SqlColumn *column = table->columns; column->name; column++) {
            if (g_str_has_suffix(column->name, key))
                g_string_append_printf(sql, " UNION SELECT %s FROM copy.%s", column->name,
                                       table->name);
        }
    }
    g_string_append_c(sql, ')');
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
    for (const SqlTable *table = sql_tables(); table->name; table++)
        add_table(sql, table);
    for (size_t i = 0; i < G_N_ELEMENTS(shared_tables); i++) {
        g_string_append_printf(sql, "INSERT INTO copy.%s SELECT * FROM main.%s",
                               shared_tables[i].table, shared_tables[i].table);
        if (export_is_narrowed(filter))
            add_uses(sql, shared_tables[i].key);
        g_string_append_c(sql, ';');
    }
    g_string_append(sql, "CREATE INDEX copy.frames_of_stack ON stack_frames(stack_id); COMMIT;");
    return sqlite3_exec(connection, sql->str, NULL, NULL, NULL) == SQLITE_OK ||
           error_set(error, "cannot write the database: %s; name another file with -o",
                     sqlite3_errmsg(connection));
}
