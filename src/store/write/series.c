#include "store/write/series.h"

#include "store/write/summarize.h"

/* A summary is due after this many chunks, or after as many rows as make a large one. */
#define FAN_OUT 8
#define SUMMARY_DUE_ROWS (CHUNK_ROWS * 3 / 4)

/* At the end, summaries are stacked until the whole series can be drawn from fewer rows than this.
 */
#define CLOSING_DUE_ROWS 4096

#define TOTALS_DUE_EVENTS (1 << 20)
#define TOTALS_LEAST_REDUCTION 8
#define TOTALS_ROW_BUDGET (8 * CHUNK_ROWS)

/* Kept compressed, since a recording may have thousands of series. */
typedef struct Orphan {
    ChunkEntry entry;
    GBytes *bytes;
} Orphan;

static void orphan_free(void *data)
{
    Orphan *orphan = data;
    g_bytes_unref(orphan->bytes);
    g_free(orphan);
}

Series *series_new(StreamKind kind, int64_t number)
{
    Series *series = g_new(Series, 1);
    *series = (Series){.kind = kind, .number = number, .rows.width = schema_of(kind)->width};
    return series;
}

void series_free(Series *series)
{
    row_buffer_clear(&series->rows);
    g_queue_clear_full(&series->orphans, orphan_free);
    totals_clear(&series->totals);
    g_clear_pointer(&series->backlog, g_array_unref);
    g_free(series);
}

static Orphan *append(Series *series, SeriesOutput *output, ChunkEntry entry, const RowBuffer *rows)
{
    entry.kind = series->kind;
    entry.series = series->number;
    entry.epoch = output->epoch;
    GBytes *bytes = container_append(&output->container, &entry, rows);
    return g_memdup2(&(Orphan){entry, bytes}, sizeof(Orphan));
}

/* Returns how many of the newest orphans need a summary now, or 0. */
static size_t due_child_count(const Series *series, bool closing)
{
    int64_t level = ((const Orphan *)series->orphans.tail->data)->entry.level;
    size_t child_count = 0;
    int64_t child_rows = 0;
    int64_t all_rows = 0;
    for (GList *link = series->orphans.tail; link; link = link->prev) {
        const ChunkEntry *entry = &((const Orphan *)link->data)->entry;
        child_count += entry->level == level;
        child_rows += entry->level == level ? entry->row_count : 0;
        all_rows += entry->row_count;
    }
    bool large = child_rows >= SUMMARY_DUE_ROWS && (child_count > 1 || level == 0);
    bool due = child_count == FAN_OUT || large || (closing && all_rows >= CLOSING_DUE_ROWS);
    return due && level + 1 < LEVEL_LIMIT ? child_count : 0;
}

/* Replaces the newest orphans by their summary. `rows`, unless NULL, are the last ones written. */
static bool write_summary(Series *series, SeriesOutput *output, size_t child_count,
                          const RowBuffer *rows)
{
    g_autoptr(GPtrArray) decoded = g_ptr_array_new_with_free_func((GDestroyNotify)chunk_release);
    const RowBuffer *children[FAN_OUT];
    ChunkEntry entry = {.role = ROLE_SUMMARIES};
    for (size_t i = child_count; i-- > 0;) {
        Orphan *orphan = g_queue_pop_tail(&series->orphans);
        children[i] = rows;
        if (orphan->entry.level > 0 || i + 1 < child_count || !rows) {
            Chunk *chunk = chunk_decode(output->container.codec, &orphan->entry,
                                        g_bytes_get_data(orphan->bytes, NULL),
                                        g_bytes_get_size(orphan->bytes));
            g_assert(chunk);
            g_ptr_array_add(decoded, chunk);
            children[i] = &chunk->rows;
        }
        entry.level = orphan->entry.level + 1;
        entry.first_child_offset = orphan->entry.offset;
        entry.resolution_ns = MAX(entry.resolution_ns, orphan->entry.resolution_ns);
        orphan_free(orphan);
    }

    g_auto(RowBuffer) summaries = {0};
    entry.resolution_ns =
        summarize(schema_of(series->kind), children, child_count, entry.resolution_ns, &summaries);
    if (entry.resolution_ns)
        g_queue_push_tail(&series->orphans, append(series, output, entry, &summaries));
    return entry.resolution_ns != 0;
}

/* After `rows` have been written; or without any, at the end. */
static void write_due_summaries(Series *series, SeriesOutput *output, const RowBuffer *rows)
{
    while (series->orphans.length > 0) {
        size_t child_count = due_child_count(series, !rows);
        if (child_count == 0 || !write_summary(series, output, child_count, rows))
            return;
    }
}

/* Writes the totals so far if they save a reader enough work, and tells whether it did. Starts new
 * ones either way. */
static bool write_totals(Series *series, SeriesOutput *output)
{
    const RowBuffer *rows = &series->totals.rows;
    bool is_worth_it = series->totals.event_count >=
                       MAX(CHUNK_ROWS, TOTALS_LEAST_REDUCTION * (int64_t)rows->count);
    if (is_worth_it) {
        ChunkEntry entry = {
            .role = ROLE_TOTALS, .level = 1, .first_child_offset = series->totals_offset};
        orphan_free(append(series, output, entry, rows));
        GArray *backlog = series->backlog;
        while (backlog && backlog->len > 0 &&
               g_array_index(backlog, ChunkEntry, backlog->len - 1).offset >= series->totals_offset)
            g_array_set_size(backlog, backlog->len - 1);
    }
    output->total_row_count -= rows->count;
    totals_clear(&series->totals);
    return is_worth_it;
}

/* Returns whether the totals are due to be written. */
static bool add_to_totals(Series *series, SeriesOutput *output, const RowBuffer *rows,
                          int64_t offset)
{
    Totals *totals = &series->totals;
    if (totals->event_count == 0 || offset < series->totals_offset)
        series->totals_offset = offset;
    output->total_row_count -= totals->rows.count;
    totals_add(totals, rows);
    output->total_row_count += totals->rows.count;
    return totals->event_count >= TOTALS_DUE_EVENTS || totals->rows.count >= CHUNK_ROWS ||
           totals->rows.text_bytes >= CHUNK_TEXT_BYTES ||
           output->total_row_count > TOTALS_ROW_BUDGET;
}

/* Reads the backlog from the file, and writes its totals. A chunk of totals stands for all chunks
 * from its first child on that have none yet. So this goes from the last chunk back, and has to end
 * at any that it leaves without. */
static void total_backlog(Series *series, SeriesOutput *output)
{
    for (guint i = series->backlog ? series->backlog->len : 0; i-- > 0;) {
        ChunkEntry entry = g_array_index(series->backlog, ChunkEntry, i);
        g_autoptr(Chunk) chunk = container_read(&output->container, &entry);
        if (!chunk || (add_to_totals(series, output, &chunk->rows, entry.offset) &&
                       !write_totals(series, output)))
            break;
    }
    write_totals(series, output);
}

void series_sort(Series *series)
{
    /* An event lane makes its rows in order. */
    if (!series->event_lane)
        row_buffer_sort(&series->rows, schema_of(series->kind));
}

GBytes *series_append(Series *series, SeriesOutput *output, const RowBuffer *rows,
                      ChunkEntry *entry)
{
    /* Totals stand for an unbroken run of chunks. */
    bool is_hasty = output->hurries && rows->count >= SUMMARY_DUE_ROWS;
    if (is_hasty)
        write_totals(series, output);
    chunk_codec_hurry(output->container.codec, is_hasty);
    Orphan *orphan = append(series, output, (ChunkEntry){.role = ROLE_ROWS}, rows);
    chunk_codec_hurry(output->container.codec, false);
    GBytes *bytes = g_bytes_ref(orphan->bytes);
    *entry = orphan->entry;
    /* Nothing draws allocations, and their long rows would not merge. */
    if (output->container.fd < 0 || schema_of(series->kind)->is_unordered) {
        orphan_free(orphan);
    } else {
        g_queue_push_tail(&series->orphans, orphan);
        if (stream_nests(series->kind) && is_hasty && !series->backlog)
            series->backlog = g_array_new(FALSE, FALSE, sizeof(ChunkEntry));
        if (series->backlog)
            g_array_append_val(series->backlog, *entry);
        if (stream_nests(series->kind) && !is_hasty &&
            add_to_totals(series, output, rows, entry->offset))
            write_totals(series, output);
        write_due_summaries(series, output, rows);
    }
    return bytes;
}

void series_write(Series *series, SeriesOutput *output)
{
    if (series->rows.count == 0)
        return;
    series_sort(series);
    ChunkEntry entry;
    g_autoptr(GBytes) bytes = series_append(series, output, &series->rows, &entry);
    container_call_observers(&output->container, &entry, &series->rows, bytes);
    row_buffer_empty(&series->rows);
}

void series_close(Series *series, SeriesOutput *output)
{
    write_totals(series, output);
    total_backlog(series, output);
    write_due_summaries(series, output, NULL);
}
