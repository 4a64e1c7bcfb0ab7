/* One pass finds the order of all rows, and a second describes those of the page. */
#include "analysis/query/listing.h"

#include "analysis/events/event_pattern.h"
#include "analysis/query/label.h"

#define SCRATCH_ROW_COUNT 4096

typedef struct Entry {
    Cell key;
    int ordinal; /* in the scan */
    int place;   /* on the page */
} Entry;

typedef struct Lister {
    const Filter *filter;
    const Listing *listing;
    Table *scratch; /* its last row is the one that was last described */
    GStringChunk *keys;
    GArray *entries;
    int sort_column; /* -1 for none */
    int direction;
    int64_t sought[3]; /* a lane, a start and an id */
    int sought_ordinal;
    int64_t cut_ns; /* where the limit ended the list; 0 if it did not */
} Lister;

static void lister_clear(Lister *lister)
{
    table_free(lister->scratch);
    g_string_chunk_free(lister->keys);
    g_array_unref(lister->entries);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lister, lister_clear)

/* Returns the row's number in the scratch table. */
static int describe(Lister *lister, const Span *row)
{
    const Listing *listing = lister->listing;
    if (!lister->scratch || lister->scratch->row_count == SCRATCH_ROW_COUNT) {
        table_free(lister->scratch);
        lister->scratch = table_new(listing->columns, listing->column_count);
    }
    listing->add(lister->scratch, lister->filter, row);
    return lister->scratch->row_count - 1;
}

static bool is_sought(const Lister *lister, const Span *row)
{
    const Schema *schema = schema_of(lister->listing->selection.kind);
    if (schema->key_column)
        return row_key(schema, row) == lister->sought[2];
    StreamKind kind = lister->listing->selection.kind;
    int64_t lane = schema_of(kind)->is_shown ? stream_lane_id(kind, row->lane) : row->lane;
    return lane == lister->sought[0] &&
           row->start_ns - lister->filter->origin_ns == lister->sought[1];
}

static void index_rows(Lister *lister)
{
    const Filter *filter = lister->filter;
    const char *text = filter_text(filter, "match");
    int kept = 0;
    g_autoptr(Scan) scan = scan_new(filter->capture, &lister->listing->selection);
    const Span *row;
    for (int ordinal = 0; !filter_cancelled(filter) && (row = scan_next(scan)); ordinal++) {
        if (lister->listing->keeps && !lister->listing->keeps(row, lister->listing->context))
            continue;
        if (kept++ == LISTING_ROW_LIMIT) {
            lister->cut_ns = row->start_ns;
            return;
        }
        if (!event_scope_holds(lister->listing->scope, row))
            continue;
        int described = text || lister->sort_column >= 0 ? describe(lister, row) : -1;
        if (text && !table_row_holds(lister->scratch, described, text))
            continue;
        Entry entry = {.ordinal = ordinal};
        if (lister->sort_column >= 0)
            entry.key = table_row(lister->scratch, described)[lister->sort_column];
        if (entry.key.type == CELL_TEXT)
            entry.key.text = g_string_chunk_insert_const(lister->keys, entry.key.text);
        if (is_sought(lister, row))
            lister->sought_ordinal = ordinal;
        g_array_append_val(lister->entries, entry);
    }
}

static int compare_keys(const void *a, const void *b, void *lister)
{
    return cell_compare(&((const Entry *)a)->key, &((const Entry *)b)->key,
                        ((const Lister *)lister)->direction);
}

static int compare_ordinals(const void *a, const void *b)
{
    return ((const Entry *)a)->ordinal - ((const Entry *)b)->ordinal;
}

static void fill_page(Lister *lister, Table *table)
{
    const Filter *filter = lister->filter;
    int total = lister->entries->len;
    int first = MIN(filter_number(filter, "offset"), total);
    int64_t limit = filter_number(filter, "limit");
    int count = limit ? MIN(limit, total - first) : total - first;
    Entry *page = &g_array_index(lister->entries, Entry, first);
    for (int i = 0; i < count; i++)
        page[i].place = table_add_row(table, TABLE_ROOT, NULL, 0);
    table->total_row_count = total;
    qsort(page, count, sizeof *page, compare_ordinals);

    g_autoptr(Scan) scan = scan_new(filter->capture, &lister->listing->selection);
    const Span *row;
    for (int ordinal = 0; count > 0 && !filter_cancelled(filter) && (row = scan_next(scan));) {
        if (ordinal++ != page->ordinal)
            continue;
        int described = describe(lister, row);
        for (int i = 0; i < table->column_count; i++)
            table_set(table, page->place, i, table_row(lister->scratch, described)[i]);
        page++;
        count--;
    }
}

static Table *locate(const Lister *lister)
{
    static const Column columns[] = {{"row", "Row", COLUMN_ID, COLUMN_SHOWN}};
    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < lister->entries->len; i++) {
        if (g_array_index(lister->entries, Entry, i).ordinal == lister->sought_ordinal)
            TABLE_ADD(table, cell_integer(i));
    }
    return table;
}

static void read_sought(Lister *lister, const char *text)
{
    g_auto(GStrv) fields = g_strsplit(text ? text : "", "_", G_N_ELEMENTS(lister->sought));
    for (int i = 0; fields[i]; i++)
        lister->sought[i] = g_ascii_strtoll(fields[i], NULL, 10);
}

Table *listing_run(const Filter *filter, const Listing *listing, GError **error)
{
    g_autoptr(Table) table = table_new(listing->columns, listing->column_count);
    const char *sort = filter_text(filter, "sort");
    /* Sorting the empty table checks the key. */
    if (!table_sort(table, sort, error))
        return NULL;
    bool descending = sort && *sort == '-';
    g_auto(Lister) lister = {.filter = filter,
                             .listing = listing,
                             .keys = g_string_chunk_new(4096),
                             .entries = g_array_sized_new(FALSE, FALSE, sizeof(Entry), 1),
                             .sort_column = sort ? table_find_column(table, sort + descending) : -1,
                             .direction = descending ? -1 : 1,
                             .sought_ordinal = -1};
    read_sought(&lister, filter_text(filter, "locate"));
    index_rows(&lister);
    if (sort)
        g_array_sort_with_data(lister.entries, compare_keys, &lister);
    if (filter_text(filter, "locate"))
        return locate(&lister);

    fill_page(&lister, table);
    if (lister.cut_ns)
        table_note(table, "The list ends at %s, after a million rows; choose a shorter range.",
                   label_time(filter, lister.cut_ns));
    else if (table->total_row_count == 0 && filter_text(filter, "match"))
        table_note(table, "No row holds \"%s\".", filter_text(filter, "match"));
    else if (table->total_row_count == 0)
        view_explain_absence(filter, listing->selection.kind, table);
    return g_steal_pointer(&table);
}
