/* Tables as aligned text. */
#include <inttypes.h>

#include "analysis/table/format.h"
#include "base/duration.h"
#include "base/text.h"

/* Rows wait in batches, so that columns can fit them. A column never narrows again. */
#define BATCH_ROW_COUNT 2000
/* A longer cell pushes the rest of its own row aside, and leaves other rows alone. */
#define WIDTH_LIMIT 60
/* A row that is deeper than this gets its depth as a number. */
#define INDENT_LIMIT 40

typedef struct TextColumn {
    int source;
    int width;
    bool right_aligned;
} TextColumn;

typedef struct TextState {
    GArray *columns;
    GPtrArray *waiting; /* the cells of the batch, row after row */
} TextState;

static char *group_digits(int64_t number)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64, number);
    for (gssize at = (gssize)text->len - 3; at > (number < 0); at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, FALSE);
}

static char *format_integer(int64_t number, ColumnKind kind)
{
    switch (kind) {
    case COLUMN_COUNT:
        return group_digits(number);
    case COLUMN_DURATION:
        return g_strdup(duration_format(number).text);
    case COLUMN_TIME:
        return g_strdup_printf("%.6f s", (double)number / SECOND_NS);
    case COLUMN_BYTES:
        return g_format_size(number);
    case COLUMN_FLAG:
        return g_strdup(number ? "yes" : "no");
    default:
        return g_strdup_printf("%" PRId64, number);
    }
}

char *cell_format(Cell cell, ColumnKind kind)
{
    switch (cell.type) {
    case CELL_INTEGER:
        return format_integer(cell.integer, kind);
    case CELL_REAL:
        if (kind == COLUMN_PERCENT)
            return g_strdup_printf("%.1f%%", cell.real);
        return g_strdup_printf("%.*g", kind == COLUMN_ANY ? 15 : 7, cell.real);
    case CELL_TEXT:
        return text_for_terminal(cell.text);
    default:
        return g_strdup(kind == COLUMN_ANY ? "NULL" : "");
    }
}

static int width_of(const char *text)
{
    int width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

static void hold(TextState *state, TextColumn *column, char *text)
{
    int width = width_of(text);
    column->width = MAX(column->width, MIN(width, WIDTH_LIMIT));
    g_ptr_array_add(state->waiting, text);
}

static void write_batch(TableWriter *writer)
{
    TextState *state = writer->state;
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < state->waiting->len; i++) {
        guint place = i % state->columns->len;
        const TextColumn *column = &g_array_index(state->columns, TextColumn, place);
        const char *text = state->waiting->pdata[i];
        int padding = column->width - width_of(text);
        padding = MAX(padding, 0);
        g_string_append_printf(line, "%*s%s%*s  ", column->right_aligned ? padding : 0, "", text,
                               column->right_aligned ? 0 : padding, "");
        if (place + 1 == state->columns->len) {
            fprintf(writer->out, "%s\n", g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
    g_ptr_array_set_size(state->waiting, 0);
}

static void begin(TableWriter *writer)
{
    const Table *table = writer->table;
    TextState *state = writer->state = g_new(TextState, 1);
    state->columns = g_array_new(FALSE, FALSE, sizeof(TextColumn));
    state->waiting = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < table->column_count; i++) {
        /* A tree's own column goes last, where its width disturbs no other. */
        int source = (i + table->is_tree) % table->column_count;
        const Column *described = &table->columns[source];
        if (described->use != COLUMN_SHOWN)
            continue;
        bool is_number = described->kind != COLUMN_TEXT && described->kind != COLUMN_ANY;
        TextColumn column = {.source = source, .right_aligned = is_number};
        hold(state, &column, text_for_terminal(described->title));
        g_array_append_val(state->columns, column);
    }
}

static char *indent(char *text, int depth)
{
    g_autofree char *plain = text;
    if (depth <= INDENT_LIMIT)
        return g_strdup_printf("%*s%s", depth * 2, "", plain);
    return g_strdup_printf("%*s[%d] %s", INDENT_LIMIT * 2, "", depth, plain);
}

static void add(TableWriter *writer, const Cell *cells, int depth)
{
    TextState *state = writer->state;
    for (guint i = 0; i < state->columns->len; i++) {
        TextColumn *column = &g_array_index(state->columns, TextColumn, i);
        Cell cell = cells[column->source];
        ColumnKind kind = writer->table->columns[column->source].kind;
        if (kind == COLUMN_ANY && cell.type != CELL_NULL)
            column->right_aligned = cell.type != CELL_TEXT;
        char *text = cell_format(cell, kind);
        hold(state, column, column->source == 0 && depth ? indent(text, depth) : text);
    }
    if ((writer->row_count + 1) % BATCH_ROW_COUNT == 0)
        write_batch(writer);
}

static void end(TableWriter *writer)
{
    TextState *state = writer->state;
    const GPtrArray *notes = writer->table->notes;
    /* A note on why there are no rows says more than titles would. */
    if (writer->row_count > 0 || notes->len == 0)
        write_batch(writer);
    for (guint i = 0; i < notes->len; i++) {
        g_autofree char *note = text_for_terminal(notes->pdata[i]);
        fprintf(writer->out, "%s\n", note);
    }
    g_array_unref(state->columns);
    g_ptr_array_unref(state->waiting);
    g_free(state);
}

const TableSyntax text_syntax = {begin, add, end};
