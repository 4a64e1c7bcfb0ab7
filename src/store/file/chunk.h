/* The unit of the file: a checked header, then the compressed columns of some rows. */
#pragma once

#include "store/file/row_buffer.h"
#include "store/file/varint.h"

#define CHUNK_MAGIC "TKc\x01"
#define CHUNK_MAGIC_BYTES 4
#define CHUNK_HEADER_LIMIT_BYTES (CHUNK_MAGIC_BYTES + 1 + 255 + 4)

/* A writer ends a chunk at the first two. A reader refuses one past the other two. */
#define CHUNK_ROWS 32768
#define CHUNK_TEXT_BYTES (2 << 20)
#define CHUNK_ROW_LIMIT (4 * CHUNK_ROWS)
#define CHUNK_LIMIT_BYTES (64 << 20)

/* Lanes with few rows share chunks with their neighbours. */
#define SHARED_LANE_COUNT 32

static inline int64_t shared_series_of(int64_t lane)
{
    return -1 - lane / SHARED_LANE_COUNT;
}

/* A chunk's header, and its row in the index. */
typedef struct ChunkEntry {
    int64_t offset; /* in the file; a header leaves it out */
    int64_t kind;
    int64_t role;
    int64_t series; /* a lane, or shared_series_of a lane */
    int64_t row_count;
    int64_t payload_bytes;
    int64_t start_ns;
    int64_t end_ns;
    int64_t first_id;
    int64_t last_id;
    int64_t epoch;
    /* Summaries and totals stand for the earlier chunks of their series, one level down, from
     * `first_child_offset` on. Rows are level 0. */
    int64_t level;
    int64_t first_child_offset;
    int64_t resolution_ns;
} ChunkEntry;

/* Decoded rows. Counted with g_rc_box_acquire. */
typedef struct Chunk {
    RowBuffer rows;
    uint8_t *columns; /* which text and blobs point into */
    size_t size_bytes;
    int64_t *reach_ns; /* for timed rows, the latest end among each REACH_ROWS of them */
} Chunk;

#define REACH_ROWS 64

void chunk_release(Chunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunk, chunk_release)

/* Holds the memory that coding reuses. */
typedef struct ChunkCodec ChunkCodec;

ChunkCodec *chunk_codec_new(void);
void chunk_codec_free(ChunkCodec *codec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChunkCodec, chunk_codec_free)

/* While it hurries, it compresses faster and about half as well. */
void chunk_codec_hurry(ChunkCodec *codec, bool hurries);

/* Returns the header and the payload. Fills in the entry's counts, times and ids. */
GBytes *chunk_encode(ChunkCodec *codec, ChunkEntry *entry, const RowBuffer *rows);

/* Returns the size of the header that `bytes` start with, or 0 if there is none. */
size_t chunk_parse_header(const uint8_t *bytes, size_t size_bytes, ChunkEntry *entry);

/* Whether this version reads chunks of this kind and role, and the numbers are within limits. */
bool chunk_entry_is_readable(const ChunkEntry *entry);

/* Decodes a header and its payload. NULL if they are damaged, or are not what `entry` describes. */
Chunk *chunk_decode(ChunkCodec *codec, const ChunkEntry *entry, const uint8_t *bytes,
                    size_t size_bytes);
