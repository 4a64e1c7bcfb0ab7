#include "store/write/writer_private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "store/streams/rows_lanes.h"

/* At a checkpoint, a lane with fewer rows than this shares a chunk. */
#define OWN_CHUNK_ROWS 2048

#define LONG_CHUNK_NS (2 * SECOND_NS)

#define BUFFER_BUDGET_BYTES (48 << 20)

static Writer *writer_allocate(void)
{
    Writer *writer = g_new0(Writer, 1);
    writer->note_round = 1;
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        writer->streams[kind].rows.width = schema_of(kind)->width;
        writer->streams[kind].series =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)series_free);
    }
    return writer;
}

Writer *writer_new(int fd)
{
    Writer *writer = writer_allocate();
    flock(fd, LOCK_EX | LOCK_NB);
    container_create(&writer->output.container, fd);
    return writer;
}

Writer *writer_extend(const char *path, GError **error)
{
    g_autoptr(Writer) writer = writer_allocate();
    Container *container = &writer->output.container;
    writer->extending = true;
    if (!container_open(container, path, O_RDWR | O_APPEND, error))
        return NULL;
    for (size_t i = 0; i < container->entries->len; i++) {
        const ChunkEntry *entry = &g_array_index(container->entries, ChunkEntry, i);
        if (!chunk_entry_is_readable(entry) || entry->last_id > TIME_LIMIT_NS)
            continue;
        int64_t *last_id = &writer->streams[entry->kind].last_id;
        *last_id = MAX(*last_id, entry->last_id);
        writer->output.epoch = MAX(writer->output.epoch, entry->epoch);
    }
    return g_steal_pointer(&writer);
}

void writer_free(Writer *writer)
{
    if (!writer)
        return;
    writer_thread_free(writer->writer_thread);
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        row_buffer_clear(&writer->streams[kind].rows);
        g_hash_table_unref(writer->streams[kind].series);
    }
    if (writer->extending && writer->output.container.fd >= 0)
        close(writer->output.container.fd);
    container_clear(&writer->output.container);
    g_free(writer);
}

void writer_observe(Writer *writer, WriterObserver *observer, void *context)
{
    g_array_append_val(writer->output.container.observers,
                       ((ContainerObserver){observer, context}));
}

int64_t writer_new_id(Writer *writer, StreamKind kind)
{
    return ++writer->streams[kind].last_id;
}

/* Whatever changes the output gets it from here. */
static SeriesOutput *await_output(Writer *writer)
{
    if (writer->writer_thread)
        writer_thread_wait(writer->writer_thread);
    writer->output.hurries = writer->hurries;
    return &writer->output;
}

/* Writes a dictionary's new rows, or a timed stream's unfinished ones. */
static void write_loose_rows(Writer *writer, StreamKind kind)
{
    RowBuffer *rows = &writer->streams[kind].rows;
    if (rows->count == 0)
        return;
    const Schema *schema = schema_of(kind);
    ChunkEntry entry = {.kind = kind,
                        .role = schema->timed ? ROLE_UNFINISHED : ROLE_ROWS,
                        .epoch = writer->output.epoch};
    row_buffer_sort(rows, schema);
    Container *container = &await_output(writer)->container;
    g_autoptr(GBytes) bytes = container_append(container, &entry, rows);
    container_call_observers(container, &entry, rows, bytes);
    row_buffer_clear(rows);
}

static void add_loose_row(Writer *writer, StreamKind kind, const void *row)
{
    RowBuffer *rows = &writer->streams[kind].rows;
    row_buffer_add(rows, schema_of(kind)->codings, row);
    if (rows->count == CHUNK_ROWS || rows->text_bytes >= CHUNK_TEXT_BYTES)
        write_loose_rows(writer, kind);
}

/* Definitions precede their uses in the file, wherever it may be cut. */
static void write_dictionaries(Writer *writer)
{
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        if (!schema_of(kind)->timed)
            write_loose_rows(writer, kind);
    }
}

Series *writer_series(Writer *writer, StreamKind kind, int64_t number)
{
    GHashTable *table = writer->streams[kind].series;
    Series *series = g_hash_table_lookup(table, GINT_TO_POINTER(number));
    if (!series) {
        series = series_new(kind, number);
        g_hash_table_insert(table, GINT_TO_POINTER(number), series);
    }
    return series;
}

/* Checkpoints keep a recording's chunks short in time. This does so for an import's slow lanes,
 * of which any viewport would otherwise decode minutes. */
static bool has_grown_long(const Series *series)
{
    const RowBuffer *rows = &series->rows;
    return rows->count == rows->capacity && rows->count >= 2 * OWN_CHUNK_ROWS &&
           !schema_of(series->kind)->is_unordered && series->number >= 0 && !series->event_lane &&
           span_end_ns(row_buffer_at(rows, rows->count - 1)) - span_end_ns(row_buffer_at(rows, 0)) >
               LONG_CHUNK_NS;
}

static void write_or_grow(Writer *writer, Series *series)
{
    if (series->rows.count == CHUNK_ROWS || series->rows.text_bytes >= CHUNK_TEXT_BYTES ||
        has_grown_long(series)) {
        if (series->event_lane)
            event_lane_withdraw_open(series->event_lane);
        write_dictionaries(writer);
        SeriesOutput *output = await_output(writer);
        if (writer->shares_work && series->rows.count > 0 &&
            (writer->writer_thread || (writer->writer_thread = writer_thread_new(output))))
            writer_thread_take(writer->writer_thread, series);
        else
            series_write(series, output);
        series->busy = true;
    } else if (series->rows.count == series->rows.capacity) {
        writer->buffered_bytes -= row_buffer_size_bytes(&series->rows);
        row_buffer_grow(&series->rows);
        writer->buffered_bytes += row_buffer_size_bytes(&series->rows);
    }
}

void writer_add_shared(Writer *writer, StreamKind kind, const void *row)
{
    Series *series = writer_series(writer, kind, shared_series_of(((const Span *)row)->lane));
    write_or_grow(writer, series);
    row_buffer_add(&series->rows, schema_of(kind)->codings, row);
}

static void flush_series(Writer *writer, Series *series, bool keep_memory)
{
    if (series->event_lane)
        event_lane_withdraw_open(series->event_lane);
    if (series->number < 0 || series->rows.count >= OWN_CHUNK_ROWS)
        series_write(series, await_output(writer));
    for (size_t i = 0; i < series->rows.count; i++)
        writer_add_shared(writer, series->kind, row_buffer_at(&series->rows, i));

    row_buffer_empty(&series->rows);
    if (!(keep_memory && series->busy)) {
        writer->buffered_bytes -= row_buffer_size_bytes(&series->rows);
        row_buffer_clear(&series->rows);
    }
    series->busy = false;
}

static void flush_stream(Writer *writer, StreamKind kind, bool keep_memory)
{
    /* Lanes come first, since they pour into the shared series, which may be new. */
    for (int shared = 0; shared < 2; shared++) {
        g_autoptr(GList) all = g_hash_table_get_values(writer->streams[kind].series);
        for (GList *link = all; link; link = link->next) {
            Series *series = link->data;
            if ((series->number < 0) == shared)
                flush_series(writer, series, keep_memory);
        }
    }
}

static void flush(Writer *writer, bool keep_memory)
{
    write_dictionaries(writer);
    for (StreamKind kind = 0; (kind = stream_next(kind));)
        flush_stream(writer, kind, keep_memory);
    await_output(writer);
}

void writer_make_room(Writer *writer, Series *series)
{
    if (writer->buffered_bytes > BUFFER_BUDGET_BYTES && series->rows.capacity < CHUNK_ROWS)
        flush(writer, false);
    write_or_grow(writer, series);
}

void writer_add(Writer *writer, StreamKind kind, const void *row)
{
    const Schema *schema = schema_of(kind);
    writer->streams[kind].row_count++;
    if (!schema->timed) {
        add_loose_row(writer, kind, row);
        return;
    }
    Series *series = writer_series(writer, kind, ((const Span *)row)->lane);
    if (series_needs_room(series))
        writer_make_room(writer, series);
    Span *span = row_buffer_add(&series->rows, schema->codings, row);
    span->start_ns = CLAMP(span->start_ns, 0, TIME_LIMIT_NS);
    span->duration_ns = CLAMP(span->duration_ns, 0, TIME_LIMIT_NS - span->start_ns);
}

int64_t writer_add_lane(Writer *writer, const char *kind, const char *name, int64_t process_id,
                        int64_t thread_id)
{
    LaneRow lane = {writer_new_id(writer, STREAM_LANES), kind, name, process_id, thread_id};
    writer_add(writer, STREAM_LANES, &lane);
    return lane_id_of(STREAM_LANES, lane.id);
}

void writer_add_unfinished(Writer *writer, StreamKind kind, const void *row)
{
    add_loose_row(writer, kind, row);
}

void writer_renew_notes(Writer *writer)
{
    writer->note_round++;
}

uint32_t writer_note_round(const Writer *writer)
{
    return writer->note_round;
}

void writer_add_metadata(Writer *writer, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    writer_add(writer, STREAM_METADATA,
               &(MetadataRow){writer_new_id(writer, STREAM_METADATA), key, value});
}

void writer_next_epoch(Writer *writer)
{
    write_dictionaries(writer);
    await_output(writer)->epoch++;
}

uint32_t writer_epoch(const Writer *writer)
{
    return writer->output.epoch;
}

void writer_share_work(Writer *writer, bool shares)
{
    writer->shares_work = shares;
}

void writer_hurry(Writer *writer, bool hurries)
{
    writer->hurries = hurries;
}

static bool check_writes(const Writer *writer, GError **error)
{
    int failure = writer->output.container.write_errno;
    if (!failure)
        return true;
    return error_set(error, "cannot write the capture: %s; %s", g_strerror(failure),
                     failure == EFBIG ? "raise \"ulimit -f\", or record for less time"
                                      : "free some space, or write it to another disk");
}

/* Notes a lane's open events, and tells whether the series can be forgotten. */
static gboolean end_period(void *number G_GNUC_UNUSED, void *value, void *context G_GNUC_UNUSED)
{
    Series *series = value;
    if (series->event_lane)
        event_lane_note_unfinished(series->event_lane);
    return !series->event_lane && !series->orphans.length && !series->rows.capacity &&
           !series->totals.event_count;
}

bool writer_checkpoint(Writer *writer, GError **error)
{
    flush(writer, true);
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        g_hash_table_foreach_remove(writer->streams[kind].series, end_period, NULL);
        write_loose_rows(writer, kind);
    }
    return check_writes(writer, error);
}

static void write_end(Writer *writer, int64_t end_ns)
{
    if (!writer->end_row_id)
        writer->end_row_id = writer_new_id(writer, STREAM_METADATA);
    g_autofree char *text = g_strdup_printf("%ld", end_ns);
    writer_add(writer, STREAM_METADATA, &(MetadataRow){writer->end_row_id, "end", text});
    write_loose_rows(writer, STREAM_METADATA);
}

bool writer_checkpoint_until(Writer *writer, int64_t end_ns, GError **error)
{
    write_end(writer, end_ns);
    if (!writer_checkpoint(writer, error))
        return false;
    write_end(writer, end_ns);
    return check_writes(writer, error);
}

void writer_settle(Writer *writer)
{
    await_output(writer);
}

bool writer_take_over(Writer *writer)
{
    const Container *container = &writer->output.container;
    writer->shares_work = false;
    return ftruncate(container->fd, container->size_bytes) == 0 &&
           lseek(container->fd, 0, SEEK_END) >= 0;
}

static void close_series(void *number G_GNUC_UNUSED, void *series, void *output)
{
    series_close(series, output);
}

bool writer_close(Writer *writer, GError **error)
{
    Container *container = &writer->output.container;
    flush(writer, false);
    for (StreamKind kind = 0; (kind = stream_next(kind));)
        g_hash_table_foreach(writer->streams[kind].series, close_series, &writer->output);
    if (!writer->extending)
        g_bytes_unref(
            container_append(container, &(ChunkEntry){.role = ROLE_END}, &(RowBuffer){0}));
    container_append_index(container);
    flock(container->fd, LOCK_UN);
    return check_writes(writer, error);
}

int64_t writer_size_bytes(const Writer *writer)
{
    return writer->writer_thread ? writer_thread_written_bytes(writer->writer_thread)
                                 : writer->output.container.size_bytes;
}

int64_t writer_row_count(const Writer *writer, StreamKind kind)
{
    return writer->streams[kind].row_count;
}
