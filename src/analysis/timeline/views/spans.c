/* The spans of a shown stream one by one, with a column for each field of its descriptor. */
#include "analysis/timeline/spans.h"

#include "analysis/query/label.h"
#include "analysis/query/listing.h"
#include "base/error.h"

static const Parameter parameters[] = {
    {"stream", PARAMETER_TEXT, "The name of its SQL table"}, LISTING_PARAMETER, {0}};

static const Column first_columns[] = {
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"lane", "Lane", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"lane_id", "Lane id", COLUMN_ID, COLUMN_LINK},
    {"span_id", "Span id", COLUMN_ID, COLUMN_LINK},
};

static StreamKind chosen_stream(const Filter *filter)
{
    StreamKind kind = 0;
    while ((kind = spans_next_stream(kind)) &&
           g_strcmp0(schema_of(kind)->name, filter_text(filter, "stream")))
        continue;
    return kind;
}

static size_t first_own_field(const Schema *schema)
{
    return (schema->nests ? sizeof(EventRow) : sizeof(Span)) / sizeof(Field);
}

static Column column_of(const Filter *filter, const Schema *schema, size_t column)
{
    static const ColumnKind kinds[FIELD_BLOB + 1] = {
        [FIELD_INTEGER] = COLUMN_COUNT, [FIELD_FLAG] = COLUMN_FLAG,
        [FIELD_TIME] = COLUMN_TIME,     [FIELD_DURATION] = COLUMN_DURATION,
        [FIELD_BYTES] = COLUMN_BYTES,   [FIELD_CPU] = COLUMN_ID,
        [FIELD_ID] = COLUMN_ID,         [FIELD_REFERENCE] = COLUMN_ANY,
        [FIELD_REAL] = COLUMN_REAL};
    const FieldInfo *field = &schema->fields[column];
    /* "size_bytes" becomes "Size", since its cells show their unit. */
    g_autofree char *title = g_strdelimit(g_strdup(field->name), "_", ' ');
    if (g_str_has_suffix(title, " ns") || g_str_has_suffix(title, " bytes") ||
        g_str_has_suffix(title, " id"))
        *strrchr(title, ' ') = '\0';
    *title = g_ascii_toupper(*title);
    bool is_evident = column == schema->track_column || !g_strcmp0(field->name, schema->label);
    return (Column){field->name, label_printf(filter, "%s", title), kinds[field->type],
                    is_evident ? COLUMN_EXTRA : COLUMN_SHOWN};
}

static void add(Table *table, const Filter *filter, const void *row)
{
    const Span *span = row;
    StreamKind kind = chosen_stream(filter);
    const Schema *schema = schema_of(kind);
    int64_t lane_id = stream_lane_id(kind, span->lane);
    g_autoptr(GString) name = g_string_new(NULL);
    int place = TABLE_ADD(table, cell_text(span_name(filter, schema, row, name)),
                          cell_text(label_lane(filter, lane_id)), cell_time(filter, span->start_ns),
                          cell_integer(span->duration_ns), cell_integer(lane_id),
                          cell_integer(span_id(schema, row)));
    for (size_t field = first_own_field(schema), column = G_N_ELEMENTS(first_columns);
         field < schema->width; field++)
        table_set(table, place, column++, span_cell(filter, schema, row, field));
}

static Table *run(const Filter *filter, GError **error)
{
    StreamKind kind = chosen_stream(filter);
    if (!kind) {
        g_autoptr(GString) names = g_string_new(NULL);
        while ((kind = spans_next_stream(kind)))
            g_string_append_printf(names, " %s", schema_of(kind)->name);
        error_set(error, "--stream must name a stream of spans; choose from:%s", names->str);
        return NULL;
    }
    const Schema *schema = schema_of(kind);
    Column columns[G_N_ELEMENTS(first_columns) + COLUMN_LIMIT];
    memcpy(columns, first_columns, sizeof first_columns);
    int count = G_N_ELEMENTS(first_columns);
    for (size_t field = first_own_field(schema); field < schema->width; field++)
        columns[count++] = column_of(filter, schema, field);
    g_autoptr(GArray) lanes = spans_visible_lanes(filter, kind);
    Listing listing = {filter_lane_selection(filter, kind, lanes), columns, count, add, NULL};
    return listing_run(filter, &listing, error);
}

const View spans_view = {.name = "spans",
                         .summary = "Each span of a stream that has lanes of its own",
                         .parameters = parameters,
                         .text_row_limit = 50,
                         .pages_itself = true,
                         .run = run};
