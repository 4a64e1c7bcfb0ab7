#include "sql/schema.h"

#include <string.h>

#include "sql/computed.h"
#include "sql/database.h"
#include "sql/layouts.h"

static Cell hexadecimal(const Blob *blob, GString *text)
{
    g_string_truncate(text, 0);
    for (size_t i = 0; blob && i < blob->size_bytes; i++)
        g_string_append_printf(text, "%02x", blob->bytes[i]);
    return cell_text(text->str);
}

static Cell read_field(const SqlField *field, const SqlRow *row)
{
    if (field->compute)
        return field->compute(row);
    Field value = ((const Field *)row->row)[field->column];
    return field->info->type == FIELD_REAL   ? cell_real(value.real)
           : field->info->type == FIELD_TEXT ? cell_text(value.text)
           : field->info->type == FIELD_BLOB ? hexadecimal(value.blob, row->text)
                                             : cell_integer(value.integer);
}

Cell sql_column_get(const SqlColumn *column, const SqlRow *row)
{
    SqlRow at = *row;
    const SqlField *field = column->path;
    LaneRow lane;
    for (; field < column->path + column->path_length - 1; field++) {
        int64_t id = read_field(field, &at).integer;
        if (field->info->target == STREAM_LANES) {
            lane = capture_lane(at.filter->capture, id);
            at.row = &lane;
        } else {
            at.row = capture_get(at.filter->capture, field->info->target, id);
        }
    }
    Cell cell = read_field(field, &at);
    if (cell.type == CELL_TEXT)
        return cell_if(*cell.text || !column->is_optional, cell);
    if (cell.type != CELL_INTEGER)
        return cell;
    switch (field->info->type) {
    case FIELD_ENUM:
        return cell_text(field_word(field->info, cell.integer));
    case FIELD_FLAG:
        return cell_integer(cell.integer != 0);
    case FIELD_CPU:
        return cell_if(cell.integer >= 0, cell);
    default:
        return cell_if(cell.integer || !column->is_optional, cell);
    }
}

static SqlField find_field(StreamKind kind, const char *name)
{
    static const char *const affixes[][2] = {{"", ""}, {"", "_ns"}, {"", "_bytes"}, {"is_", ""}};
    const Schema *schema = schema_of(kind);
    for (size_t i = 0; i < G_N_ELEMENTS(affixes); i++) {
        g_autofree char *whole = g_strconcat(affixes[i][0], name, affixes[i][1], NULL);
        int column = schema_find_field(schema, whole);
        if (column >= 0)
            return (SqlField){.info = &schema->fields[column], .column = column};
    }
    SqlField field = computed_field_find(kind, name);
    if (!field.info)
        g_error("the stream %s has no field %s", schema->name, name);
    return field;
}

static SqlRole role_of(const SqlTable *table, const SqlColumn *column)
{
    const SqlField *first = column->path;
    bool is_direct = column->path_length == 1;
    if (first->compute)
        return is_direct ? first->role : ROLE_NONE;
    if (table->source != SOURCE_TIMED)
        return first->column == 0 && table->source != SOURCE_LIST ? ROLE_ID : ROLE_NONE;
    if (first->column == offsetof(Span, lane) / sizeof(Field))
        return is_direct ? ROLE_LANE : ROLE_OF_LANE;
    if (first->column == offsetof(Span, start_ns) / sizeof(Field))
        return ROLE_START;
    return first->column == schema_of(table->stream)->id_column ? ROLE_ID : ROLE_NONE;
}

/* The help of the first field on the path that has any, or else what the last one's type says. */
static const char *help_of(const SqlColumn *column)
{
    for (int i = 0; i < column->path_length; i++) {
        if (*column->path[i].info->help)
            return column->path[i].info->help;
    }
    const FieldInfo *last = column->path[column->path_length - 1].info;
    if (last->type == FIELD_REFERENCE) {
        const Schema *target = schema_of(last->target);
        const char *help = target->fields[target->key_column].help;
        return *help ? help : g_strdup_printf("A row of %s", target->name);
    }
    if (last->type == FIELD_ENUM) {
        g_autofree char *words = g_strjoinv("', '", (char **)last->words + !**last->words);
        return g_strdup_printf("'%s'", words);
    }
    return last->type == FIELD_TIME       ? "ns on CLOCK_MONOTONIC"
           : last->type == FIELD_DURATION ? "ns"
           : last->type == FIELD_BYTES    ? "Bytes"
           : last->type == FIELD_BLOB     ? "In hexadecimal"
                                          : NULL;
}

static SqlColumn parse_column(const SqlTable *table, const char *text)
{
    g_auto(GStrv) words = g_strsplit_set(text, "=.?", -1);
    SqlColumn column = {.name = g_strdup(words[0])};
    const FieldInfo *last = NULL;
    for (char **word = words + !!strchr(text, '='); *word && **word; word++) {
        g_assert(column.path_length < (int)G_N_ELEMENTS(column.path));
        column.path[column.path_length] = find_field(last ? last->target : table->stream, *word);
        last = column.path[column.path_length++].info;
    }
    g_assert(last);
    bool is_text = last->type == FIELD_TEXT || last->type == FIELD_BLOB || last->type == FIELD_ENUM;
    column.type = is_text ? SQL_TEXT : last->type == FIELD_REAL ? SQL_REAL : SQL_INTEGER;
    if (last->type == FIELD_BLOB && column.path[column.path_length - 1].compute)
        column.type = SQL_ANY;
    column.is_optional = last->is_optional || last->type == FIELD_REFERENCE || strchr(text, '?');
    column.role = role_of(table, &column);
    column.help = help_of(&column);
    return column;
}

/* Of two columns of one name, such as the process_id of a lane and of a row, the first stays. */
static void add_table(GArray *tables, SqlTable table)
{
    const Schema *schema = schema_of(table.stream);
    g_autoptr(GString) layout = g_string_new(table.layout);
    if (g_str_equal(table.name, schema->name))
        layout_append_fields(layout, schema, table.covered_width);
    table.source = schema->timed && !table.list ? SOURCE_TIMED : table.source;
    GArray *columns = g_array_new(true, true, sizeof(SqlColumn));
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) texts = g_strsplit(g_strchomp(layout->str), " ", -1);
    for (char **text = texts; *text; text++) {
        if (g_hash_table_add(names, g_strndup(*text, strcspn(*text, "=?"))))
            g_array_append_vals(columns, (SqlColumn[]){parse_column(&table, *text)}, 1);
    }
    table.columns = (SqlColumn *)g_array_free(columns, false);
    g_array_append_val(tables, table);
}

static void *make_tables(void *unused G_GNUC_UNUSED)
{
    GArray *tables = g_array_new(true, true, sizeof(SqlTable));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (const SqlTable *table = sql_layouts; table->name; table++) {
        g_hash_table_add(names, (char *)table->name);
        add_table(tables, *table);
    }
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        if (!g_hash_table_contains(names, schema_of(kind)->name))
            add_table(tables, (SqlTable){.name = schema_of(kind)->name, .stream = kind});
    }
    return g_array_free(tables, false);
}

const SqlTable *sql_tables(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, make_tables, NULL);
}

const char *sql_type_name(SqlType type)
{
    /* SQLite converts no value in a column of the last type. */
    static const char *const names[] = {"INTEGER", "REAL", "TEXT", "BLOB"};
    return names[type];
}

Table *database_schema(void)
{
    static const Column columns[] = {{"table", "Table", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"column", "Column", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"type", "Type", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"help", "Meaning", COLUMN_TEXT, COLUMN_SHOWN}};
    Table *schema = TABLE_NEW(columns);
    for (const SqlTable *table = sql_tables(); table->name; table++) {
        for (const SqlColumn *column = table->columns; column->name; column++)
            TABLE_ADD(schema, cell_text(table->name), cell_text(column->name),
                      cell_text(sql_type_name(column->type)), cell_text(column->help));
    }
    return schema;
}
