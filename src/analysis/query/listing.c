/* A list in order of time takes one pass. For a sorted one, a first pass keeps the keys of the rows
 * up to the page's end, and a second describes the rows of the page. */
#include "analysis/query/listing.h"

#include "analysis/events/event_pattern.h"
#include "analysis/query/table_stream.h"
#include "base/error.h"
#include "store/read/count.h"

/* How far into a sorted list an answer may reach. Each row up to there takes an Entry. */
#define SORTED_ROW_LIMIT 2000000
#define LEAST_SPARE_ENTRIES 4096
/* A sorted answer that is written out takes a pass for each such batch of rows. */
#define SORTED_BATCH_ROWS (4 * STREAM_BATCH_ROWS)

typedef struct Entry {
    Cell key;        /* the entry owns a key's text */
    int64_t ordinal; /* in the scan */
} Entry;

typedef struct Lister {
    const Filter *filter;
    const Listing *listing;
    const char *match;
    int64_t first;   /* the places of the page in the list */
    int64_t end;     /* INT64_MAX without a limit */
    int sort_column; /* -1 for none */
    int direction;
    Table *scratch; /* holds the row that was last described */
    Scan *scan;
    int64_t ordinal; /* of the scan's latest row */
    bool is_described;
} Lister;

static void lister_clear(Lister *lister)
{
    table_free(lister->scratch);
    scan_free(lister->scan);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lister, lister_clear)

static void start_pass(Lister *lister)
{
    scan_free(lister->scan);
    lister->scan = scan_new(lister->filter->capture, &lister->listing->selection);
    lister->ordinal = -1;
}

static const Span *next_scanned(Lister *lister)
{
    lister->ordinal++;
    lister->is_described = false;
    return filter_cancelled(lister->filter) ? NULL : scan_next(lister->scan);
}

/* Returns the cells of `row`, which is the scan's latest. */
static const Cell *describe(Lister *lister, const Span *row)
{
    if (!lister->is_described) {
        table_drop_rows(lister->scratch);
        lister->listing->add(lister->scratch, lister->filter, row);
    }
    lister->is_described = true;
    return table_row(lister->scratch, 0);
}

static bool is_listed(Lister *lister, const Span *row)
{
    const Listing *listing = lister->listing;
    if ((listing->keeps && !listing->keeps(row, listing->context)) ||
        (listing->scope && !event_scope_holds(listing->scope, row)))
        return false;
    if (lister->match)
        describe(lister, row);
    return !lister->match || table_row_holds(lister->scratch, 0, lister->match);
}

static const Span *next_listed(Lister *lister)
{
    const Span *row;
    while ((row = next_scanned(lister)) && !is_listed(lister, row))
        continue;
    return row;
}

/* The length of the list if the index tells it, and otherwise -1. */
static int64_t known_length(const Lister *lister)
{
    const Listing *listing = lister->listing;
    return listing->keeps || listing->scope || lister->match
               ? -1
               : count_rows(lister->filter->capture, &listing->selection);
}

/* Writes out a table that has grown long, if the caller takes rows that way. False on failure. */
static bool drain_if_long(const Lister *lister, Table *table)
{
    TableStream *stream = lister->filter->stream;
    return !stream || table->row_count < STREAM_BATCH_ROWS || table_stream_drain(stream, table, 0);
}

static void list_by_time(Lister *lister, Table *table)
{
    start_pass(lister);
    int64_t length = known_length(lister);
    int64_t place = 0;
    for (const Span *row; (length < 0 || place < lister->end) && (row = next_listed(lister));) {
        if (!drain_if_long(lister, table))
            break;
        if (place >= lister->first && place < lister->end)
            lister->listing->add(table, lister->filter, row);
        place++;
    }
    table->total_row_count = place < lister->end ? place : MAX(place, length);
}

/* The entry of the scan's latest row. It borrows its text. */
static Entry entry_of(Lister *lister, const Span *row)
{
    return (Entry){lister->sort_column < 0 ? cell_null()
                                           : describe(lister, row)[lister->sort_column],
                   lister->ordinal};
}

static Entry entry_copy(Entry entry)
{
    if (entry.key.type == CELL_TEXT)
        entry.key.text = g_strdup(entry.key.text);
    return entry;
}

static void entry_clear(void *data)
{
    Entry *entry = data;
    if (entry->key.type == CELL_TEXT)
        g_free((char *)entry->key.text);
}

static int compare_entries(const void *left, const void *right, void *lister)
{
    const Entry *a = left, *b = right;
    return cell_compare(&a->key, &b->key, ((const Lister *)lister)->direction)
               ?: COMPARE(a->ordinal, b->ordinal);
}

/* Whether a row comes after `last`, an earlier one of the scan. The usual sort, for the longest
 * rows, needs no description of the others, since no row shows more than its span's duration. */
static bool comes_after(Lister *lister, const Span *row, const Entry *last)
{
    if (lister->direction < 0 && last->key.type == CELL_INTEGER &&
        row->duration_ns <= last->key.integer &&
        g_str_equal(lister->listing->columns[lister->sort_column].key, "duration"))
        return true;
    Entry entry = entry_of(lister, row);
    return compare_entries(&entry, last, lister) > 0;
}

static void keep_first(Lister *lister, GArray *entries)
{
    g_array_sort_with_data(entries, compare_entries, lister);
    g_array_set_size(entries, MIN(entries->len, lister->end));
}

/* Collects the entries up to the page's end, in order. Returns the length of the list, or -1 if
 * they are too many. */
static int64_t rank_rows(Lister *lister, GArray *entries)
{
    start_pass(lister);
    bool may_overflow = lister->end > SORTED_ROW_LIMIT;
    if (may_overflow && known_length(lister) > SORTED_ROW_LIMIT)
        return -1;
    int64_t length = 0;
    bool is_full = false;
    for (const Span *row; (row = next_listed(lister));) {
        if (++length > SORTED_ROW_LIMIT && may_overflow)
            return -1;
        if (is_full && comes_after(lister, row, &g_array_index(entries, Entry, lister->end - 1)))
            continue;
        Entry entry = entry_copy(entry_of(lister, row));
        g_array_append_val(entries, entry);
        if (entries->len - lister->end > MAX(lister->end / 2, LEAST_SPARE_ENTRIES)) {
            keep_first(lister, entries);
            is_full = true;
        }
    }
    keep_first(lister, entries);
    return length;
}

static int compare_ordinals(const void *a, const void *b)
{
    return COMPARE((*(const Entry *const *)a)->ordinal, (*(const Entry *const *)b)->ordinal);
}

static void add_ranked_rows(Lister *lister, Table *table, const Entry *entries, size_t count)
{
    int first_row = table->row_count;
    g_autofree const Entry **by_ordinal = g_new(const Entry *, count);
    for (size_t i = 0; i < count; i++) {
        by_ordinal[i] = &entries[i];
        table_add_row(table, TABLE_ROOT, NULL, 0);
    }
    qsort(by_ordinal, count, sizeof(const Entry *), compare_ordinals);

    start_pass(lister);
    const Span *row;
    for (size_t done = 0; done < count && (row = next_scanned(lister));) {
        if (lister->ordinal != by_ordinal[done]->ordinal)
            continue;
        const Cell *cells = describe(lister, row);
        int place = first_row + (int)(by_ordinal[done++] - entries);
        for (int i = 0; i < table->column_count; i++)
            table_set(table, place, i, cells[i]);
    }
}

static bool list_sorted(Lister *lister, Table *table, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(entries, entry_clear);
    int64_t length = rank_rows(lister, entries);
    if (length < 0)
        return error_set(error, "a sorted list gives at most its first 2,000,000 rows; set a "
                                "limit, reverse the order, or choose a shorter range");
    for (int64_t place = lister->first; place < entries->len && drain_if_long(lister, table);
         place += SORTED_BATCH_ROWS)
        add_ranked_rows(lister, table, &g_array_index(entries, Entry, place),
                        MIN(SORTED_BATCH_ROWS, entries->len - place));
    table->total_row_count = length;
    return true;
}

/* `sought` is a lane, a start and an id. */
static bool is_sought(const Lister *lister, const Span *row, const int64_t sought[3])
{
    StreamKind kind = lister->listing->selection.kind;
    const Schema *schema = schema_of(kind);
    if (schema->key_column)
        return row_key(schema, row) == sought[2];
    int64_t lane = schema->is_shown ? stream_lane_id(kind, row->lane) : row->lane;
    return lane == sought[0] && row->start_ns - lister->filter->origin_ns == sought[1];
}

/* Returns the place in the list of the row that `text` names, or -1. */
static int64_t find_place(Lister *lister, const char *text)
{
    int64_t sought[3] = {0};
    g_auto(GStrv) fields = g_strsplit(text, "_", G_N_ELEMENTS(sought));
    for (int i = 0; fields[i]; i++)
        sought[i] = g_ascii_strtoll(fields[i], NULL, 10);

    start_pass(lister);
    int64_t place = 0;
    const Span *row;
    while ((row = next_listed(lister)) && !is_sought(lister, row, sought))
        place++;
    if (!row || lister->sort_column < 0)
        return row ? place : -1;

    Entry found = entry_copy(entry_of(lister, row));
    start_pass(lister);
    for (place = 0; (row = next_listed(lister));) {
        Entry entry = entry_of(lister, row);
        place += compare_entries(&entry, &found, lister) < 0;
    }
    entry_clear(&found);
    return place;
}

static Table *locate(Lister *lister, const char *text)
{
    static const Column columns[] = {{"row", "Row", COLUMN_ID, COLUMN_SHOWN}};
    Table *table = TABLE_NEW(columns);
    int64_t place = find_place(lister, text);
    if (place >= 0)
        TABLE_ADD(table, cell_integer(place));
    return table;
}

Table *listing_run(const Filter *filter, const Listing *listing, GError **error)
{
    g_autoptr(Table) table = table_new(listing->columns, listing->column_count);
    const char *sort = filter_text(filter, "sort");
    /* Sorting the empty table checks the key. */
    if (!table_sort(table, sort, error))
        return NULL;
    bool descending = sort && *sort == '-';
    int64_t first = filter_number(filter, "offset"), limit = filter_number(filter, "limit");
    g_auto(Lister) lister = {.filter = filter,
                             .listing = listing,
                             .match = filter_text(filter, "match"),
                             .first = first,
                             .end = limit && limit < INT64_MAX - first ? first + limit : INT64_MAX,
                             .sort_column = sort ? table_find_column(table, sort + descending) : -1,
                             .direction = descending ? -1 : 1,
                             .scratch = table_new(listing->columns, listing->column_count)};
    if (filter_text(filter, "locate"))
        return locate(&lister, filter_text(filter, "locate"));

    if (!sort)
        list_by_time(&lister, table);
    else if (!list_sorted(&lister, table, error))
        return NULL;
    if (table->total_row_count == 0 && lister.match)
        table_note(table, "No row holds \"%s\".", lister.match);
    else if (table->total_row_count == 0)
        view_explain_absence(filter, listing->selection.kind, table);
    return g_steal_pointer(&table);
}
