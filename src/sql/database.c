#include "sql/database.h"

#include <string.h>

#include "base/error.h"
#include "sql/virtual_table.h"

#define STEPS_BETWEEN_CANCEL_CHECKS 1000
#define VALUE_LIMIT_BYTES (64 << 20)
#define ANSWER_LIMIT_BYTES (64 << 20)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

struct Database {
    sqlite3 *connection;
    Filter *filter;
    bool refused; /* the authorizer said no during this statement */
};

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema G_GNUC_UNUSED, const char *trigger G_GNUC_UNUSED)
{
    static const char *const pragmas[] = {"table_info", "table_xinfo", "table_list",
                                          "function_list", NULL};
    static const char *const barred_functions[] = {"load_extension", "fts3_tokenizer", NULL};
    bool allowed = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE;
    if (action == SQLITE_FUNCTION)
        allowed = !g_strv_contains(barred_functions, second);
    if (action == SQLITE_PRAGMA) {
        g_autofree char *name = g_ascii_strdown(first, -1);
        allowed = g_strv_contains(pragmas, name);
    }
    /* SQLite asks for this, and writes nothing, when json_each and its like are first used. */
    if (action == SQLITE_UPDATE)
        allowed = g_str_equal(first, "sqlite_master");
    ((Database *)context)->refused |= !allowed;
    return allowed ? SQLITE_OK : SQLITE_DENY;
}

static int is_cancelled(void *filter)
{
    return filter_cancelled(filter);
}

static void give_time(sqlite3_context *context, int count G_GNUC_UNUSED,
                      sqlite3_value **values G_GNUC_UNUSED)
{
    sqlite3_result_int64(context, *(const int64_t *)sqlite3_user_data(context));
}

static int add_time_function(sqlite3 *connection, const char *name, int64_t *time_ns)
{
    return sqlite3_create_function(connection, name, 0, SQLITE_UTF8 | SQLITE_DETERMINISTIC, time_ns,
                                   give_time, NULL, NULL);
}

Database *database_open(Capture *capture, const atomic_bool *cancel, GError **error)
{
    g_autoptr(Database) database = g_new0(Database, 1);
    Filter *filter = database->filter = filter_new(capture, NULL, NULL, cancel, error);
    if (!filter)
        return NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_MEMORY | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2("capture", &database->connection, flags, NULL) ||
        virtual_tables_create(database->connection, filter) ||
        add_time_function(database->connection, "capture_start", &filter->from_ns) ||
        add_time_function(database->connection, "capture_end", &filter->to_ns) ||
        sqlite3_exec(database->connection, "PRAGMA query_only = 1", NULL, NULL, NULL)) {
        error_set(error, "cannot start SQLite: %s", sqlite3_errmsg(database->connection));
        return NULL;
    }
    sqlite3_limit(database->connection, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(database->connection, SQLITE_LIMIT_LENGTH, VALUE_LIMIT_BYTES);
    sqlite3_set_authorizer(database->connection, authorize, database);
    sqlite3_progress_handler(database->connection, STEPS_BETWEEN_CANCEL_CHECKS, is_cancelled,
                             filter);
    return g_steal_pointer(&database);
}

void database_free(Database *database)
{
    if (!database)
        return;
    sqlite3_close(database->connection);
    filter_free(database->filter);
    g_free(database);
}

static bool refuse(GError **error)
{
    return error_set(error, "the query is not allowed: a capture is read-only, and SQL cannot "
                            "reach other files; use SELECT or WITH");
}

static bool fail(Database *database, GError **error)
{
    const char *message = sqlite3_errmsg(database->connection);
    if (filter_cancelled(database->filter))
        return error_set(error, "the query was cancelled");
    if (database->refused || strstr(message, "may not be"))
        return refuse(error);
    bool is_unknown_name = g_str_has_prefix(message, "no such");
    return error_set(error, "the query failed: %s%s", message,
                     is_unknown_name ? "; \"tickscope query --schema\" lists tables and columns"
                                     : "");
}

static sqlite3_stmt *prepare(Database *database, const char *sql, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    g_autoptr(sqlite3_stmt) second = NULL;
    database->refused = false;
    if (sqlite3_prepare_v2(database->connection, sql, -1, &statement, &sql) ||
        sqlite3_prepare_v2(database->connection, sql, -1, &second, NULL))
        fail(database, error);
    else if (!statement)
        error_set(error, "the query is empty; try SELECT * FROM threads");
    else if (second)
        error_set(error, "the query has several statements; run one at a time");
    else if (!sqlite3_stmt_readonly(statement) || sqlite3_column_count(statement) == 0)
        refuse(error);
    else
        return g_steal_pointer(&statement);
    return NULL;
}

/* A repeated name gets a number, as in SQLite's subqueries, so that JSON keeps every column. */
static Table *table_for(sqlite3_stmt *statement)
{
    int count = sqlite3_column_count(statement);
    g_autofree Column *columns = g_new(Column, count);
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < count; i++) {
        const char *name = sqlite3_column_name(statement, i);
        char *key = g_strdup(name);
        for (int repeat = 1; g_hash_table_contains(keys, key); repeat++) {
            g_free(key);
            key = g_strdup_printf("%s:%d", name, repeat);
        }
        g_hash_table_add(keys, key);
        columns[i] = (Column){key, key, COLUMN_ANY, COLUMN_SHOWN};
    }
    return table_new(columns, count);
}

/* Returns the row's size in bytes. Text lasts until the next step. */
static size_t read_row(sqlite3_stmt *statement, Cell *cells)
{
    size_t size_bytes = 0;
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        int type = sqlite3_column_type(statement, i);
        if (type == SQLITE_INTEGER)
            cells[i] = cell_integer(sqlite3_column_int64(statement, i));
        else if (type == SQLITE_FLOAT)
            cells[i] = cell_real(sqlite3_column_double(statement, i));
        else
            cells[i] = cell_text((const char *)sqlite3_column_text(statement, i));
        size_bytes += sizeof(Cell) + (cells[i].type == CELL_TEXT ? strlen(cells[i].text) : 0);
    }
    return size_bytes;
}

bool database_write(Database *database, const char *sql, TableFormat format, FILE *out,
                    GError **error)
{
    g_autoptr(sqlite3_stmt) statement = prepare(database, sql, error);
    if (!statement)
        return false;
    int status = sqlite3_step(statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return fail(database, error);
    g_autoptr(Table) table = table_for(statement);
    g_autofree Cell *cells = g_new(Cell, table->column_count);
    TableWriter *writer = table_writer_new(table, format, out);
    for (; status == SQLITE_ROW && !ferror(out); status = sqlite3_step(statement)) {
        read_row(statement, cells);
        table_writer_add(writer, cells, 0);
    }
    table_writer_finish(writer);
    return status == SQLITE_ROW || status == SQLITE_DONE || fail(database, error);
}

Table *database_query(Database *database, const char *sql, int row_limit, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = prepare(database, sql, error);
    if (!statement)
        return NULL;
    g_autoptr(Table) table = table_for(statement);
    g_autofree Cell *cells = g_new(Cell, table->column_count);
    size_t size_bytes = 0;
    for (int status; (status = sqlite3_step(statement)) != SQLITE_DONE;) {
        if (status != SQLITE_ROW) {
            fail(database, error);
            return NULL;
        }
        size_bytes += read_row(statement, cells);
        if (table->row_count == row_limit || size_bytes > ANSWER_LIMIT_BYTES) {
            table_note(table, "These are the first %d rows; \"tickscope query\" prints them all.",
                       table->row_count);
            break;
        }
        table_add_row(table, TABLE_ROOT, cells, table->column_count);
    }
    return g_steal_pointer(&table);
}
