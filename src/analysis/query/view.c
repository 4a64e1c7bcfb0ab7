#include "analysis/query/views.h"

#include <string.h>

#include "analysis/query/table_stream.h"
#include "base/error.h"
#include "store/streams/rows_io.h"

const View *const all_views[] = {
#define ENTRY(name) &name##_view,
#include "views.inc"
#undef ENTRY
    NULL};

const View *view_find(const char *name, GError **error)
{
    g_autoptr(GString) similar = g_string_new(NULL);
    for (const View *const *view = all_views; *view; view++) {
        const char *known = (*view)->name;
        if (g_str_equal(known, name))
            return *view;
        if (!(*view)->unlisted && *name && strstr(known, name))
            g_string_append_printf(similar, "%s%s", similar->len ? ", " : "choose from ", known);
    }
    error_set(error, "\"%s\" is not a view; %s", name,
              similar->len ? similar->str : "\"tickscope report --help\" lists them");
    return NULL;
}

/* The function that the row is named for, or NULL. */
static const FunctionRow *function_of(const Table *table, int row, int name_column, int id_column,
                                      Capture *capture)
{
    Cell name = table_row(table, row)[name_column], id = table_row(table, row)[id_column];
    if (name.type != CELL_TEXT || id.type != CELL_INTEGER)
        return NULL;
    const FunctionRow *function = capture_function(capture, id.integer);
    return function->id && strchr(function->signature, '(') &&
                   g_str_equal(function->name, name.text)
               ? function
               : NULL;
}

/* Where several overloads of one name are listed, each goes by its signature. */
static void tell_overloads_apart(Table *table, Capture *capture)
{
    int id_column = table_find_column(table, "function_id");
    int name_column = MAX(table_find_column(table, "function"), 0);
    if (id_column < 0)
        return;
    g_autoptr(GHashTable) signatures = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) overloaded = g_hash_table_new(g_str_hash, g_str_equal);
    for (int row = 0; row < table->row_count; row++) {
        const FunctionRow *function = function_of(table, row, name_column, id_column, capture);
        const char *first = function ? g_hash_table_lookup(signatures, function->name) : NULL;
        if (function && !first)
            g_hash_table_insert(signatures, (void *)function->name, (void *)function->signature);
        else if (function && !g_str_equal(first, function->signature))
            g_hash_table_add(overloaded, (void *)function->name);
    }
    for (int row = 0; g_hash_table_size(overloaded) && row < table->row_count; row++) {
        const FunctionRow *function = function_of(table, row, name_column, id_column, capture);
        if (function && g_hash_table_contains(overloaded, function->name))
            table_set(table, row, name_column, cell_text(function->signature));
    }
}

static bool arrange(Table *table, const Filter *filter, GError **error)
{
    const char *text = filter_text(filter, "match");
    if (text && table->row_count > 0) {
        table_match(table, text);
        if (table->row_count == 0)
            table_note(table, "No row holds \"%s\".", text);
    }
    if (!table_sort(table, filter_text(filter, "sort"), error))
        return false;
    table_page(table, filter_number(filter, "offset"), filter_number(filter, "limit"));
    return true;
}

static Table *run_with(const View *view, Capture *capture, GHashTable *options,
                       const atomic_bool *cancel, TableStream *stream, GError **error)
{
    g_autoptr(Filter) filter = filter_new(capture, view->parameters, options, cancel, error);
    if (!filter)
        return NULL;
    filter->stream = view->pages_itself ? stream : NULL;
    g_autoptr(Table) table = view->run(filter, error);
    if (!table)
        return NULL;
    if (filter_cancelled(filter)) {
        error_set(error, "the view \"%s\" was cancelled", view->name);
        /* The stream's writer refers to the table. */
        if (stream)
            g_clear_pointer(&stream->writer, table_writer_finish);
        return NULL;
    }
    if (!filter->stream)
        tell_overloads_apart(table, capture);
    return view->pages_itself || arrange(table, filter, error) ? g_steal_pointer(&table) : NULL;
}

Table *view_run(const View *view, Capture *capture, GHashTable *options, const atomic_bool *cancel,
                GError **error)
{
    return run_with(view, capture, options, cancel, NULL, error);
}

bool table_stream_drain(TableStream *stream, Table *table, int depth)
{
    if (!stream->writer)
        stream->writer = table_writer_new(table, stream->format, stream->out);
    for (int row = 0; row < table->row_count; row++)
        table_writer_add(stream->writer, table_row(table, row), depth + table_depth(table, row));
    table_drop_rows(table);
    return !ferror(stream->out);
}

Table *view_write(const View *view, Capture *capture, GHashTable *options,
                  const atomic_bool *cancel, TableFormat format, FILE *out, GError **error)
{
    TableStream stream = {format, out, NULL};
    Table *table = run_with(view, capture, options, cancel, &stream, error);
    if (table) {
        table_stream_drain(&stream, table, 0);
        table_writer_finish(stream.writer);
    }
    return table;
}

Table *view_run_within(const Filter *filter, ViewCall call, GError **error)
{
    static const char *const inherited[] = {"from",       "to",     "process",
                                            "process-id", "thread", "thread-id"};
    g_autoptr(GHashTable) map = options_new();
    g_hash_table_insert(map, g_strdup("limit"), g_strdup_printf("%d", call.limit));
    options_set(map, "sort", call.sort);
    if (call.flag)
        options_set(map, call.flag, "1");
    for (size_t i = 0; i < G_N_ELEMENTS(inherited); i++)
        options_set(map, inherited[i], filter_text(filter, inherited[i]));
    return view_run(call.view, filter->capture, map, filter->cancel, error);
}

Table *view_explain_absence(const Filter *filter, StreamKind kind, Table *table)
{
    const Schema *schema = schema_of(kind);
    if (table->row_count > 0 || table->notes->len > 0)
        return table;
    const char *why =
        kind == STREAM_FILE_IO ? capture_unavailable(filter->capture, FEATURE_FILE_IO) : NULL;
    if (why)
        table_note(table, "%s", why);
    else if (capture_row_count(filter->capture, kind) == 0 && schema->cure)
        table_note(table, "This capture has no %s; %s.", schema->things, schema->cure);
    else
        table_note(
            table,
            "Nothing lies in this range on these threads; widen the range, or add processes.");
    return table;
}
