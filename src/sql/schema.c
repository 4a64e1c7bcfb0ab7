#include "sql/schema.h"

#include <string.h>

#include "sql/database.h"

Cell sql_column_get(const SqlColumn *column, const SqlRow *row)
{
    static const CellType cell_types[] = {
        [SQL_INTEGER] = CELL_INTEGER, [SQL_REAL] = CELL_REAL, [SQL_TEXT] = CELL_TEXT};
    Cell cell = {.type = cell_types[column->type]};
    memcpy(&cell.integer, (const char *)row->row + column->offset, sizeof cell.integer);
    return column->get ? column->get(row, cell.integer) : cell;
}

const char *sql_type_name(SqlType type)
{
    return type == SQL_INTEGER ? "INTEGER" : type == SQL_REAL ? "REAL" : "TEXT";
}

Table *database_schema(void)
{
    static const Column columns[] = {{"table", "Table", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"column", "Column", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"type", "Type", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"help", "Meaning", COLUMN_TEXT, COLUMN_SHOWN}};
    Table *schema = TABLE_NEW(columns);
    for (const SqlTable *table = sql_tables; table->name; table++) {
        for (const SqlColumn *column = table->columns; column->name; column++)
            TABLE_ADD(schema, cell_text(table->name), cell_text(column->name),
                      cell_text(sql_type_name(column->type)), cell_text(column->help));
    }
    return schema;
}
