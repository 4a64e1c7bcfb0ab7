#include "sql/virtual_table.h"

#include "sql/cursor.h"
#include "sql/plan.h"

static const GArray *list_of(VirtualTable *table)
{
    if (!table->list)
        table->list = table->schema->list(table->filter->capture);
    return table->list;
}

int64_t virtual_table_first_id(const VirtualTable *table)
{
    return capture_first_id(table->filter->capture, table->schema->stream);
}

int64_t virtual_table_last_id(VirtualTable *table)
{
    if (table->schema->source == SOURCE_LIST)
        return list_of(table)->len;
    return capture_last_id(table->filter->capture, table->schema->stream);
}

const void *virtual_table_find(VirtualTable *table, int64_t id)
{
    if (table->schema->source != SOURCE_LIST)
        return capture_find(table->filter->capture, table->schema->stream, id);
    return list_of(table)->data + (id - 1) * g_array_get_element_size(table->list);
}

/* Values may share a key, since SQLite checks every row again. */
static void *key_of(Cell value)
{
    return GSIZE_TO_POINTER(value.type == CELL_TEXT ? g_str_hash(value.text) : value.integer);
}

static GHashTable *build_index(VirtualTable *table, const SqlColumn *column)
{
    GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    bool of_lanes = table->schema->source == SOURCE_TIMED;
    StreamKind lanes = schema_of(table->schema->stream)->lanes;
    int64_t last_id =
        of_lanes ? capture_last_id(table->filter->capture, lanes) : virtual_table_last_id(table);
    /* Lane ids have gaps, so they are taken from a list. */
    g_autoptr(GArray) listed = lanes == STREAM_LANES ? capture_lanes(table->filter->capture) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int64_t place = virtual_table_first_id(table); place <= (listed ? listed->len : last_id);
         place++) {
        int64_t id = listed ? g_array_index(listed, LaneRow, place - 1).id : place;
        Span span = {.lane = id};
        SqlRow row = {.filter = table->filter, .text = text};
        row.row = of_lanes ? &span : virtual_table_find(table, id);
        if (!row.row)
            continue;
        void *key = key_of(sql_column_get(column, &row));
        if (!g_hash_table_contains(index, key))
            g_hash_table_insert(index, key, id_set_new());
        id_set_add(g_hash_table_lookup(index, key), id);
    }
    return index;
}

const GArray *virtual_table_lookup(VirtualTable *table, int column, Cell value)
{
    static const GArray nothing;
    GHashTable *index = g_hash_table_lookup(table->indexes, GINT_TO_POINTER(column));
    if (!index) {
        index = build_index(table, &table->schema->columns[column]);
        g_hash_table_insert(table->indexes, GINT_TO_POINTER(column), index);
    }
    const GArray *ids = g_hash_table_lookup(index, key_of(value));
    return ids ? ids : &nothing;
}

/* arguments[2] is the table's name. */
static int connect_table(sqlite3 *connection, void *filter, int argument_count G_GNUC_UNUSED,
                         const char *const *arguments, sqlite3_vtab **result,
                         char **message G_GNUC_UNUSED)
{
    const SqlTable *schema = sql_tables();
    while (schema->name && !g_str_equal(schema->name, arguments[2]))
        schema++;
    if (!schema->name)
        return SQLITE_ERROR;
    g_autoptr(GString) declaration = g_string_new("CREATE TABLE x(");
    for (const SqlColumn *column = schema->columns; column->name; column++)
        g_string_append_printf(declaration, "\"%s\" %s%s", column->name,
                               sql_type_name(column->type), column[1].name ? ", " : ")");
    int status = sqlite3_declare_vtab(connection, declaration->str);
    if (status != SQLITE_OK)
        return status;
    VirtualTable *table = g_new0(VirtualTable, 1);
    table->schema = schema;
    table->filter = filter;
    table->indexes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    *result = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base)
{
    VirtualTable *table = (VirtualTable *)base;
    g_clear_pointer(&table->list, g_array_unref);
    g_hash_table_unref(table->indexes);
    g_free(table);
    return SQLITE_OK;
}

int virtual_tables_create(sqlite3 *connection, const Filter *filter)
{
    static const sqlite3_module module = {.xCreate = connect_table,
                                          .xConnect = connect_table,
                                          .xBestIndex = plan_choose,
                                          .xDisconnect = disconnect_table,
                                          .xDestroy = disconnect_table,
                                          .xOpen = cursor_open,
                                          .xClose = cursor_close,
                                          .xFilter = cursor_start,
                                          .xNext = cursor_next,
                                          .xEof = cursor_at_end,
                                          .xColumn = cursor_column,
                                          .xRowid = cursor_row_id};
    int status = sqlite3_create_module(connection, "tickscope", &module, (void *)filter);
    for (const SqlTable *table = sql_tables(); status == SQLITE_OK && table->name; table++) {
        g_autofree char *sql =
            g_strdup_printf("CREATE VIRTUAL TABLE %s USING tickscope", table->name);
        status = sqlite3_exec(connection, sql, NULL, NULL, NULL);
    }
    return status;
}
