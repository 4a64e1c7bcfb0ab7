#include "analysis/table/table.h"

#include <math.h>
#include <string.h>

#include "analysis/query/pattern.h"
#include "base/error.h"

/* Longer texts are seldom repeated, and not worth hashing. */
#define SHARED_TEXT_BYTES 1024

typedef struct TreePosition {
    int parent;
    int depth;
} TreePosition;

static TreePosition *place_of(const Table *table, int row)
{
    return &g_array_index(table->places, TreePosition, row);
}

Table *table_new(const Column *columns, int column_count)
{
    Table *table = g_new0(Table, 1);
    table->texts = g_string_chunk_new(512);
    table->column_texts = g_string_chunk_new(256);
    table->columns = g_memdup2(columns, column_count * sizeof *columns);
    table->column_count = column_count;
    for (int i = 0; i < column_count; i++) {
        table->columns[i].key = g_string_chunk_insert(table->column_texts, columns[i].key);
        table->columns[i].title = g_string_chunk_insert(table->column_texts, columns[i].title);
    }
    table->notes = g_ptr_array_new_with_free_func(g_free);
    table->cells = g_array_new(FALSE, TRUE, sizeof(Cell));
    table->places = g_array_new(FALSE, FALSE, sizeof(TreePosition));
    return table;
}

void table_free(Table *table)
{
    if (!table)
        return;
    g_free(table->columns);
    g_ptr_array_unref(table->notes);
    g_array_unref(table->cells);
    g_array_unref(table->places);
    g_string_chunk_free(table->texts);
    g_string_chunk_free(table->column_texts);
    g_free(table);
}

Table *table_copy_flat(const Table *table)
{
    Table *copy = table_new(table->columns, table->column_count);
    for (int row = 0; row < table->row_count; row++)
        table_add_row(copy, TABLE_ROOT, table_row(table, row), table->column_count);
    return copy;
}

void table_drop_rows(Table *table)
{
    g_array_set_size(table->cells, 0);
    g_array_set_size(table->places, 0);
    g_string_chunk_clear(table->texts);
    table->row_count = 0;
}

void table_set(Table *table, int row, int column, Cell cell)
{
    if (cell.type == CELL_TEXT)
        cell.text = strnlen(cell.text, SHARED_TEXT_BYTES) < SHARED_TEXT_BYTES
                        ? g_string_chunk_insert_const(table->texts, cell.text)
                        : g_string_chunk_insert(table->texts, cell.text);
    if (cell.type == CELL_REAL && isnan(cell.real))
        cell = cell_null();
    g_array_index(table->cells, Cell, (size_t)row * table->column_count + column) = cell;
}

int table_add_row(Table *table, int parent, const Cell *cells, int cell_count)
{
    g_assert(cell_count <= table->column_count && parent < table->row_count);
    TreePosition place = {parent, parent == TABLE_ROOT ? 0 : table_depth(table, parent) + 1};
    g_array_append_val(table->places, place);
    g_array_set_size(table->cells, table->cells->len + table->column_count);
    for (int i = 0; i < cell_count; i++)
        table_set(table, table->row_count, i, cells[i]);
    table->is_tree |= parent != TABLE_ROOT;
    table->total_row_count++;
    return table->row_count++;
}

void table_note(Table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(table->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

const Cell *table_row(const Table *table, int row)
{
    return &g_array_index(table->cells, Cell, (size_t)row * table->column_count);
}

int table_depth(const Table *table, int row)
{
    return place_of(table, row)->depth;
}

int table_find_column(const Table *table, const char *key)
{
    for (int i = 0; i < table->column_count; i++) {
        if (g_str_equal(table->columns[i].key, key))
            return i;
    }
    return -1;
}

void table_show_if(Table *table, const char *key, bool shown)
{
    table->columns[table_find_column(table, key)].use = shown ? COLUMN_SHOWN : COLUMN_EXTRA;
}

Cell table_cell(const Table *table, int row, const char *key)
{
    int column = table_find_column(table, key);
    g_assert(column >= 0);
    return table_row(table, row)[column];
}

/* Keeps `rows`, in that order. A row whose parent goes keeps its depth, for paging a tree. */
static void keep_rows(Table *table, const int *rows, int count)
{
    g_autofree int *new_number = g_new(int, table->row_count + 1);
    for (int row = 0; row < table->row_count; row++)
        new_number[row] = TABLE_ROOT;
    GArray *cells = g_array_sized_new(FALSE, TRUE, sizeof(Cell), count * table->column_count);
    GArray *places = g_array_sized_new(FALSE, FALSE, sizeof(TreePosition), count);
    for (int i = 0; i < count; i++) {
        TreePosition place = *place_of(table, rows[i]);
        if (place.parent != TABLE_ROOT)
            place.parent = new_number[place.parent];
        new_number[rows[i]] = i;
        g_array_append_val(places, place);
        g_array_append_vals(cells, table_row(table, rows[i]), table->column_count);
    }
    g_array_unref(table->cells);
    g_array_unref(table->places);
    table->cells = cells;
    table->places = places;
    table->row_count = count;
}

typedef struct SortOrder {
    const Table *table;
    int column;
    int direction;
} SortOrder;

static int compare_cells(const Cell *a, const Cell *b)
{
    if (a->type == CELL_TEXT && b->type == CELL_TEXT)
        return g_ascii_strcasecmp(a->text, b->text);
    if (a->type == CELL_TEXT || b->type == CELL_TEXT)
        return a->type == CELL_TEXT ? 1 : -1;
    long double left = a->type == CELL_REAL ? a->real : (long double)a->integer;
    long double right = b->type == CELL_REAL ? b->real : (long double)b->integer;
    return (left > right) - (left < right);
}

int cell_compare(const Cell *a, const Cell *b, int direction)
{
    if (a->type == CELL_NULL || b->type == CELL_NULL)
        return (a->type == CELL_NULL) - (b->type == CELL_NULL);
    return direction * compare_cells(a, b);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const SortOrder *order = context;
    const Cell *a = &table_row(order->table, *(const int *)left)[order->column];
    const Cell *b = &table_row(order->table, *(const int *)right)[order->column];
    return cell_compare(a, b, order->direction);
}

/* Reorders `rows` so that each is followed by its descendants. Siblings keep their order. */
static void nest(const Table *table, int *rows)
{
    int count = table->row_count;
    g_autofree int *size = g_new0(int, count);
    g_autofree int *position = g_new(int, count);
    g_autofree int *used = g_new0(int, count + 1); /* by the children so far; [0] is for roots */
    for (int row = count - 1; row >= 0; row--) {
        size[row]++;
        if (place_of(table, row)->parent != TABLE_ROOT)
            size[place_of(table, row)->parent] += size[row];
    }
    for (int i = 0; i < count; i++) {
        int *used_by_siblings = &used[place_of(table, rows[i])->parent + 1];
        position[rows[i]] = *used_by_siblings;
        *used_by_siblings += size[rows[i]];
    }
    for (int row = 0; row < count; row++) {
        if (place_of(table, row)->parent != TABLE_ROOT)
            position[row] += position[place_of(table, row)->parent] + 1;
        rows[position[row]] = row;
    }
}

static bool fail_for_column(const Table *table, const char *key, GError **error)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    for (int i = 0; i < table->column_count; i++)
        g_string_append_printf(keys, "%s%s", i ? ", " : "", table->columns[i].key);
    return error_set(error, "cannot sort by \"%s\": there is no such column; choose from %s", key,
                     keys->str);
}

bool table_sort(Table *table, const char *key, GError **error)
{
    if (!key && !table->is_tree)
        return true;
    g_autofree int *rows = g_new(int, table->row_count + 1);
    for (int row = 0; row < table->row_count; row++)
        rows[row] = row;
    if (key) {
        bool descending = *key == '-';
        SortOrder order = {table, table_find_column(table, key + descending), descending ? -1 : 1};
        if (order.column < 0)
            return fail_for_column(table, key + descending, error);
        g_qsort_with_data(rows, table->row_count, sizeof *rows, compare_rows, &order);
    }
    if (table->is_tree)
        nest(table, rows);
    keep_rows(table, rows, table->row_count);
    return true;
}

bool table_row_holds(const Table *table, int row, const char *text)
{
    const Cell *cells = table_row(table, row);
    for (int i = 0; i < table->column_count; i++) {
        if (cells[i].type == CELL_TEXT && table->columns[i].use != COLUMN_LINK &&
            text_holds(cells[i].text, text))
            return true;
    }
    return false;
}

void table_match(Table *table, const char *text)
{
    g_autofree bool *kept = g_new0(bool, table->row_count + 1);
    for (int row = 0; row < table->row_count; row++) {
        int parent = place_of(table, row)->parent;
        kept[row] = (parent != TABLE_ROOT && kept[parent]) || table_row_holds(table, row, text);
    }
    for (int row = table->row_count - 1; row >= 0; row--) {
        if (kept[row] && place_of(table, row)->parent != TABLE_ROOT)
            kept[place_of(table, row)->parent] = true;
    }
    g_autofree int *rows = g_new(int, table->row_count + 1);
    int count = 0;
    for (int row = 0; row < table->row_count; row++) {
        if (kept[row])
            rows[count++] = row;
    }
    keep_rows(table, rows, count);
    table->total_row_count = count;
}

void table_page(Table *table, int64_t offset, int64_t limit)
{
    int first = MIN(offset, table->row_count);
    int count = limit ? MIN(limit, table->row_count - first) : table->row_count - first;
    if (count == table->row_count)
        return;
    g_autofree int *rows = g_new(int, count + 1);
    for (int i = 0; i < count; i++)
        rows[i] = first + i;
    keep_rows(table, rows, count);
}
