#include "store/file/chunk.h"

#include <xxhash.h>
#include <zstd.h>

#include "store/file/columns.h"
#include "store/read/scan.h"

#define ENTRY_FIELD_COUNT (sizeof(ChunkEntry) / sizeof(Field))
#define COMPRESSION_LEVEL 1
#define HURRIED_COMPRESSION_LEVEL (-20)

/* A column this long gets a zstd block, and so an entropy table, of its own. */
#define OWN_BLOCK_BYTES 512

struct ChunkCodec {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    ColumnBytes columns[COLUMN_LIMIT];
};

ChunkCodec *chunk_codec_new(void)
{
    ChunkCodec *codec = g_new0(ChunkCodec, 1);
    codec->compressor = ZSTD_createCCtx();
    codec->decompressor = ZSTD_createDCtx();
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    /* Short matches in a column of noisy durations cost much time, and save nothing. */
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_checksumFlag, true);
    return codec;
}

void chunk_codec_free(ChunkCodec *codec)
{
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    for (size_t i = 0; i < COLUMN_LIMIT; i++)
        g_free(codec->columns[i].bytes);
    g_free(codec);
}

void chunk_codec_hurry(ChunkCodec *codec, bool hurries)
{
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel,
                           hurries ? HURRIED_COMPRESSION_LEVEL : COMPRESSION_LEVEL);
}

static inline bool span_is_sound(const Span *span)
{
    return (uint64_t)span->start_ns <= TIME_LIMIT_NS &&
           (uint64_t)span->duration_ns <= (uint64_t)(TIME_LIMIT_NS - span->start_ns);
}

static void measure(ChunkEntry *entry, const RowBuffer *rows)
{
    const Schema *schema = schema_of(entry->kind);
    entry->row_count = rows->count;
    if (!schema || rows->count == 0)
        return;

    int64_t start_ns = INT64_MAX;
    int64_t end_ns = 0;
    int64_t first_id = INT64_MAX;
    int64_t last_id = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const Span *span = row_buffer_at(rows, i);
        int64_t id = entry->role == ROLE_ROWS ? row_id(schema, span) : 0;
        first_id = MIN(first_id, id);
        last_id = MAX(last_id, id);
        start_ns = schema->timed ? MIN(start_ns, span->start_ns) : 0;
        end_ns = schema->timed && span_is_sound(span) ? MAX(end_ns, span_end_ns(span)) : end_ns;
    }
    entry->start_ns = start_ns;
    entry->end_ns = end_ns;
    entry->first_id = first_id;
    entry->last_id = last_id;
}

static size_t write_header(const ChunkEntry *entry, uint8_t *header)
{
    uint8_t *length = mempcpy(header, CHUNK_MAGIC, CHUNK_MAGIC_BYTES);
    uint8_t *at = length + 1;
    for (size_t i = 1; i < ENTRY_FIELD_COUNT; i++)
        at = varint_put(at, ((const Field *)entry)[i].integer);
    *length = at - length - 1;
    uint32_t check = XXH32(header, at - header, 0);
    return (uint8_t *)mempcpy(at, &check, sizeof check) - header;
}

size_t chunk_parse_header(const uint8_t *bytes, size_t size_bytes, ChunkEntry *entry)
{
    uint32_t check;
    if (size_bytes <= CHUNK_MAGIC_BYTES || memcmp(bytes, CHUNK_MAGIC, CHUNK_MAGIC_BYTES) != 0)
        return 0;
    size_t checked_bytes = CHUNK_MAGIC_BYTES + 1 + bytes[CHUNK_MAGIC_BYTES];
    if (checked_bytes + sizeof check > size_bytes)
        return 0;
    memcpy(&check, bytes + checked_bytes, sizeof check);
    if (check != XXH32(bytes, checked_bytes, 0))
        return 0;

    const uint8_t *at = bytes + CHUNK_MAGIC_BYTES + 1;
    for (size_t i = 1; i < ENTRY_FIELD_COUNT; i++)
        ((Field *)entry)[i].integer = varint_take(&at, bytes + checked_bytes);
    return entry->payload_bytes >= 0 ? checked_bytes + sizeof check : 0;
}

static void compress(ChunkCodec *codec, ZSTD_outBuffer *out, const void *bytes, size_t size_bytes,
                     ZSTD_EndDirective then)
{
    ZSTD_inBuffer in = {bytes, size_bytes, 0};
    size_t result = ZSTD_compressStream2(codec->compressor, out, &in, then);
    if (ZSTD_isError(result))
        g_error("zstd: %s", ZSTD_getErrorName(result));
}

GBytes *chunk_encode(ChunkCodec *codec, ChunkEntry *entry, const RowBuffer *rows)
{
    Codings codings = schema_codings(entry->kind, entry->role);
    columns_encode(&codings, rows, codec->columns);
    measure(entry, rows);

    uint8_t directory[1 + COLUMN_LIMIT * (1 + VARINT_LIMIT_BYTES)] = {codings.width};
    uint8_t *directory_end = directory + 1;
    size_t raw_bytes = 0;
    size_t bound_bytes = ZSTD_compressBound(sizeof directory);
    for (size_t i = 0; i < codings.width; i++) {
        *directory_end++ = codings.letters[i];
        directory_end = varint_put(directory_end, codec->columns[i].size_bytes);
        raw_bytes += codec->columns[i].size_bytes;
        bound_bytes += ZSTD_compressBound(codec->columns[i].size_bytes);
    }

    g_autofree uint8_t *payload = g_malloc(bound_bytes);
    ZSTD_outBuffer out = {payload, bound_bytes, 0};
    ZSTD_CCtx_setPledgedSrcSize(codec->compressor, raw_bytes + (directory_end - directory));
    compress(codec, &out, directory, directory_end - directory, ZSTD_e_continue);
    for (size_t i = 0; i < codings.width; i++) {
        const ColumnBytes *column = &codec->columns[i];
        compress(codec, &out, column->bytes, column->size_bytes,
                 column->size_bytes >= OWN_BLOCK_BYTES ? ZSTD_e_flush : ZSTD_e_continue);
    }
    compress(codec, &out, NULL, 0, ZSTD_e_end);
    entry->payload_bytes = out.pos;

    uint8_t *bytes = g_malloc(CHUNK_HEADER_LIMIT_BYTES + out.pos);
    size_t header_bytes = write_header(entry, bytes);
    memcpy(bytes + header_bytes, payload, out.pos);
    return g_bytes_new_take(bytes, header_bytes + out.pos);
}

bool chunk_entry_is_readable(const ChunkEntry *entry)
{
    const Schema *schema = schema_of(entry->kind);
    bool timed = schema && schema->timed;
    const bool known[ROLE_COUNT] = {
        [ROLE_ROWS] = schema,      [ROLE_SUMMARIES] = timed,
        [ROLE_UNFINISHED] = timed, [ROLE_TOTALS] = stream_nests(entry->kind),
        [ROLE_END] = !entry->kind, [ROLE_INDEX] = !entry->kind,
    };
    return entry->role >= 0 && entry->role < ROLE_COUNT && known[entry->role] &&
           entry->offset >= 0 && entry->row_count >= 0 && entry->row_count <= CHUNK_ROW_LIMIT &&
           entry->payload_bytes >= 0 && entry->payload_bytes <= CHUNK_LIMIT_BYTES &&
           entry->start_ns >= 0 && entry->start_ns <= entry->end_ns &&
           entry->end_ns <= TIME_LIMIT_NS;
}

/* Columns that a later version added are passed over, and those that an earlier one lacked stay
 * empty. A summary's prefix never grows, so the row inside it keeps its place. */
static bool split_columns(const Codings *codings, uint8_t *bytes, size_t size_bytes,
                          ColumnBytes *columns)
{
    const uint8_t *end = bytes + size_bytes;
    const uint8_t *at = bytes + 1;
    size_t stored_width = bytes[0];
    uint64_t sizes[UINT8_MAX] = {0};
    for (size_t i = 0; i < stored_width; i++) {
        if (at == end || (i < codings->width && (char)*at != codings->letters[i]))
            return false;
        at++;
        sizes[i] = varint_take(&at, end);
    }
    for (size_t i = 0; i < codings->width; i++) {
        if (sizes[i] > (size_t)(end - at))
            return false;
        columns[i] = (ColumnBytes){.bytes = (uint8_t *)at, .size_bytes = sizes[i]};
        at += sizes[i];
    }
    return true;
}

static bool check_times(Chunk *chunk, size_t inner_span_column)
{
    chunk->reach_ns = g_new(int64_t, chunk->rows.count / REACH_ROWS + 1);
    for (size_t first = 0; first < chunk->rows.count; first += REACH_ROWS) {
        int64_t reach_ns = 0;
        for (size_t i = first; i < MIN(first + REACH_ROWS, chunk->rows.count); i++) {
            const Span *span = row_buffer_at(&chunk->rows, i);
            const Span *inner = (const Span *)((const Field *)span + inner_span_column);
            if (!span_is_sound(span) || !span_is_sound(inner))
                return false;
            reach_ns = MAX(reach_ns, span_end_ns(span));
        }
        chunk->reach_ns[first / REACH_ROWS] = reach_ns;
    }
    return true;
}

Chunk *chunk_decode(ChunkCodec *codec, const ChunkEntry *entry, const uint8_t *bytes,
                    size_t size_bytes)
{
    ChunkEntry header = {.offset = entry->offset};
    size_t header_bytes = chunk_parse_header(bytes, size_bytes, &header);
    if (!header_bytes || memcmp(&header, entry, sizeof header) != 0 ||
        (size_t)entry->payload_bytes > size_bytes - header_bytes)
        return NULL;
    const uint8_t *payload = bytes + header_bytes;
    unsigned long long raw_bytes = ZSTD_getFrameContentSize(payload, entry->payload_bytes);
    if (raw_bytes == 0 || raw_bytes > CHUNK_LIMIT_BYTES)
        return NULL;

    Codings codings = schema_codings(entry->kind, entry->role);
    ColumnBytes columns[COLUMN_LIMIT];
    g_autoptr(Chunk) chunk = g_rc_box_new0(Chunk);
    chunk->columns = g_malloc(raw_bytes);
    if (ZSTD_decompressDCtx(codec->decompressor, chunk->columns, raw_bytes, payload,
                            entry->payload_bytes) != raw_bytes ||
        !split_columns(&codings, chunk->columns, raw_bytes, columns))
        return NULL;

    chunk->rows = (RowBuffer){.cells = g_new(Field, entry->row_count * codings.width),
                              .width = codings.width,
                              .count = entry->row_count,
                              .capacity = entry->row_count};
    chunk->size_bytes = sizeof *chunk + raw_bytes + row_buffer_size_bytes(&chunk->rows);
    const Schema *schema = schema_of(entry->kind);
    if (!columns_decode(&codings, columns, &chunk->rows) ||
        (schema && schema->timed && !check_times(chunk, codings.inner_span_column)))
        return NULL;
    return g_steal_pointer(&chunk);
}

static void chunk_clear(void *data)
{
    Chunk *chunk = data;
    row_buffer_clear(&chunk->rows);
    g_free(chunk->columns);
    g_free(chunk->reach_ns);
}

void chunk_release(Chunk *chunk)
{
    if (chunk)
        g_rc_box_release_full(chunk, chunk_clear);
}
