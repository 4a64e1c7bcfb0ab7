/* The pieces of files that were read more than once, most bytes read again first. */
#include "analysis/file_io/file_io.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"path", "File", COLUMN_TEXT, COLUMN_SHOWN},
    {"offset", "Offset", COLUMN_COUNT, COLUMN_SHOWN},
    {"bytes", "Size", COLUMN_BYTES, COLUMN_SHOWN},
    {"reads", "Reads", COLUMN_COUNT, COLUMN_SHOWN},
    {"repeated_bytes", "Read again", COLUMN_BYTES, COLUMN_SHOWN},
    {"repeated_time", "Time of repeats", COLUMN_DURATION, COLUMN_SHOWN},
    {"start", "Last at", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Last took", COLUMN_DURATION, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
};

#define PIECE_LIMIT 4000000

typedef struct Piece {
    const char *path; /* equal paths have one address */
    int64_t offset;
    int64_t size_bytes;
    int64_t count;
    int64_t repeated_ns;
    Span last;
} Piece;

static guint hash_piece(const void *key)
{
    const Piece *piece = key;
    uint64_t sum = (uintptr_t)piece->path + piece->offset + ((uint64_t)piece->size_bytes << 20);
    return sum * 0x9e3779b97f4a7c15 >> 32;
}

static gboolean same_piece(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(Piece, count)) == 0;
}

static Table *tabulate(const Filter *filter, GHashTable *pieces)
{
    Table *table = TABLE_NEW(columns);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, pieces);
    for (Piece *piece; g_hash_table_iter_next(&iterator, (void **)&piece, NULL);) {
        if (piece->count > 1)
            TABLE_ADD(table, cell_text(piece->path), cell_integer(piece->offset),
                      cell_integer(piece->size_bytes), cell_integer(piece->count),
                      cell_integer((piece->count - 1) * (uint64_t)piece->size_bytes),
                      cell_integer(piece->repeated_ns), cell_time(filter, piece->last.start_ns),
                      cell_integer(piece->last.duration_ns), cell_integer(piece->last.lane));
    }
    table_sort(table, "start", NULL);
    table_sort(table, "-repeated_bytes", NULL);
    if (g_hash_table_size(pieces) == PIECE_LIMIT)
        table_note(table,
                   "Only the first four million pieces were followed; choose a shorter range.");
    if (table->row_count == 0 && g_hash_table_size(pieces) > 0)
        table_note(table, "Nothing was read twice in this range.");
    else
        view_explain_absence(filter, STREAM_FILE_IO, table);
    return table;
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GStringChunk) paths = g_string_chunk_new(4096);
    g_autoptr(GHashTable) pieces = g_hash_table_new_full(hash_piece, same_piece, g_free, NULL);
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_FILE_IO);
    for (const FileIoRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        if (row->op != FILE_OP_READ || row->result <= 0 || row->offset < 0 ||
            !file_io_counts(filter, row))
            continue;
        Piece read = {g_string_chunk_insert_const(paths, file_io_path(row)), row->offset,
                      row->result, .count = 1, .last = row->span};
        Piece *piece = g_hash_table_lookup(pieces, &read);
        if (piece) {
            piece->count++;
            piece->repeated_ns = sum_of(piece->repeated_ns, row->span.duration_ns);
            piece->last = row->span;
        } else if (g_hash_table_size(pieces) < PIECE_LIMIT) {
            g_hash_table_add(pieces, g_memdup2(&read, sizeof read));
        }
    }
    return tabulate(filter, pieces);
}

const View repeated_reads_view = {.name = "repeated-reads",
                                  .summary = "The pieces of files that were read more than once",
                                  .text_row_limit = 20,
                                  .run = run};
