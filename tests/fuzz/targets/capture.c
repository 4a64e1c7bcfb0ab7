/* The reader and all that is built on it, behind the checksums: the input is a list of edits to a
 * real capture, whose chunks are then sealed anew. */
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "questions.h"
#include "store/file/container.h"
#include "store/read/scan.h"

#define OPTION_BYTES 12
#define EDIT_LIMIT 16
#define ENTRY_CELLS (sizeof(ChunkEntry) / sizeof(Field))

typedef enum EditKind {
    EDIT_CELL,
    EDIT_COLUMN,
    EDIT_HEADER,
    EDIT_CODED_BYTE,
    EDIT_DROP_CHUNK,
    EDIT_KIND_COUNT
} EditKind;

typedef struct Edit {
    uint8_t kind;
    uint8_t chunk; /* as a share of the way through the file */
    uint8_t column;
    uint8_t how;
    uint16_t row;
    int16_t amount;
} Edit;

static int64_t edit_number(const Edit *edit, int64_t old)
{
    static const int64_t edges[] = {
        0,          1,         -1,        INT32_MAX,     INT32_MIN,
        UINT32_MAX, INT64_MAX, INT64_MIN, TIME_LIMIT_NS, TIME_LIMIT_NS / 2};
    switch (edit->how % 4) {
    case 0:
        return edges[(uint16_t)edit->amount % G_N_ELEMENTS(edges)];
    case 1:
        return (int64_t)((uint64_t)old + (int8_t)edit->amount);
    case 2:
        return (int64_t)((uint64_t)edit->amount << edit->how / 4);
    default:
        return edit->amount % 64;
    }
}

static void edit_rows(const Edit *edit, const ChunkEntry *entry, RowBuffer *rows)
{
    Codings codings = schema_codings(entry->kind, entry->role);
    size_t column = edit->column % rows->width;
    char letter = codings.letters[column];
    for (size_t i = edit->row % rows->count; i < rows->count; i++) {
        Field *cell = (Field *)row_buffer_at(rows, i) + column;
        if (letter == CODING_TEXT || letter == CODING_BLOB)
            cell->text = NULL;
        else
            cell->integer = edit_number(edit, cell->integer);
        if (edit->kind == EDIT_CELL)
            return;
    }
}

/* Follows docs/file-format.md, since the writer makes no such chunks. */
static void append_sealed(GByteArray *file, ChunkEntry *entry, const uint8_t *payload)
{
    uint8_t header[CHUNK_HEADER_LIMIT_BYTES] = CHUNK_MAGIC;
    uint8_t *at = header + CHUNK_MAGIC_BYTES + 1;
    for (size_t i = 1; i < ENTRY_CELLS; i++)
        at = varint_put(at, ((Field *)entry)[i].integer);
    header[CHUNK_MAGIC_BYTES] = at - header - CHUNK_MAGIC_BYTES - 1;
    uint32_t check = XXH32(header, at - header, 0);
    g_byte_array_append(file, header, at - header);
    g_byte_array_append(file, (uint8_t *)&check, sizeof check);
    g_byte_array_append(file, payload, entry->payload_bytes);
}

static GBytes *edit_payload(const Edit *edit, const uint8_t *payload, size_t size_bytes)
{
    size_t raw_bytes = ZSTD_getFrameContentSize(payload, size_bytes);
    g_autofree uint8_t *raw = g_malloc(raw_bytes);
    ZSTD_decompress(raw, raw_bytes, payload, size_bytes);
    raw[edit->row % raw_bytes] = edit->amount;
    size_t room_bytes = ZSTD_compressBound(raw_bytes);
    void *packed = g_malloc(room_bytes);
    return g_bytes_new_take(packed, ZSTD_compress(packed, room_bytes, raw, raw_bytes, 1));
}

static GBytes *read_payload(Container *source, ChunkEntry *entry,
                            const Edit *edits[EDIT_KIND_COUNT])
{
    g_autoptr(GBytes) bytes = NULL;
    if (entry->row_count && (edits[EDIT_CELL] || edits[EDIT_COLUMN])) {
        g_autoptr(Chunk) chunk = container_read(source, entry);
        for (EditKind kind = EDIT_CELL; kind <= EDIT_COLUMN; kind++) {
            if (edits[kind])
                edit_rows(edits[kind], entry, &chunk->rows);
        }
        /* The header goes on telling of the rows as they were, or else of the new ones. */
        ChunkEntry coded = *entry;
        bytes = chunk_encode(source->codec, &coded, &chunk->rows);
        entry->payload_bytes = coded.payload_bytes;
        if (edits[EDIT_CELL] && edits[EDIT_CELL]->row % 2)
            *entry = coded;
    } else {
        size_t size_bytes = CHUNK_HEADER_LIMIT_BYTES + entry->payload_bytes;
        void *stored = g_malloc(size_bytes);
        bytes = g_bytes_new_take(stored, pread(source->fd, stored, size_bytes, entry->offset));
    }
    size_t header_bytes = chunk_parse_header(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                             &(ChunkEntry){0});
    const uint8_t *payload = (const uint8_t *)g_bytes_get_data(bytes, NULL) + header_bytes;
    return edits[EDIT_CODED_BYTE]
               ? edit_payload(edits[EDIT_CODED_BYTE], payload, entry->payload_bytes)
               : g_bytes_new(payload, entry->payload_bytes);
}

static void copy_chunk(GByteArray *file, Container *source, ChunkEntry entry,
                       const Edit *edits[EDIT_KIND_COUNT])
{
    g_autoptr(GBytes) payload = read_payload(source, &entry, edits);
    if (edits[EDIT_HEADER]) {
        Field *cell = (Field *)&entry + edits[EDIT_HEADER]->column % ENTRY_CELLS;
        cell->integer = edit_number(edits[EDIT_HEADER], cell->integer);
    }
    entry.payload_bytes = (int64_t)g_bytes_get_size(payload);
    append_sealed(file, &entry, g_bytes_get_data(payload, NULL));
}

static const char *write_edited(const char *path, Input input)
{
    Edit edits[EDIT_LIMIT];
    size_t edit_count = MIN(input.size_bytes / sizeof(Edit), EDIT_LIMIT);
    input_fill(&input, edits, sizeof edits);
    Container source;
    g_assert_true(container_open(&source, path, O_RDONLY, NULL));
    g_autoptr(GByteArray) file = g_byte_array_new();
    g_byte_array_set_size(file, g_array_index(source.entries, ChunkEntry, 0).offset);
    g_assert_cmpint(pread(source.fd, file->data, file->len, 0), ==, file->len);

    for (size_t number = 0; number < source.entries->len; number++) {
        const Edit *own[EDIT_KIND_COUNT] = {0};
        for (Edit *edit = edits; edit < edits + edit_count; edit++) {
            edit->kind %= EDIT_KIND_COUNT;
            if (edit->chunk * source.entries->len / (UINT8_MAX + 1) == number)
                own[edit->kind] = edit;
        }
        if (!own[EDIT_DROP_CHUNK])
            copy_chunk(file, &source, g_array_index(source.entries, ChunkEntry, number), own);
    }
    close(source.fd);
    container_clear(&source);
    return fuzz_file(file->data, file->len);
}

static bool run(Input input)
{
    char **paths = fuzz_fixture_paths();
    const char *path = paths[input_take(&input, 1) % g_strv_length(paths)];
    size_t question = input_take(&input, 1);
    uint8_t options[OPTION_BYTES];
    input_fill(&input, options, sizeof options);
    return question_ask(write_edited(path, input), question, &(Input){options, sizeof options});
}

static void add_seeds(GPtrArray *seeds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t fixture = 0; fuzz_fixture_paths()[fixture]; fixture++) {
        for (size_t question = 0; question < question_count(); question++) {
            uint8_t seed[2 + OPTION_BYTES + 8 * sizeof(Edit)] = {fixture, question};
            for (size_t i = 2 + OPTION_BYTES; i < sizeof seed; i++)
                seed[i] = g_rand_int(random);
            for (size_t i = 2 + OPTION_BYTES; i < sizeof seed; i += sizeof(Edit))
                seed[i] = seed[i] % 2 ? EDIT_CELL : EDIT_COLUMN;
            g_ptr_array_add(seeds, g_bytes_new(seed, sizeof seed));
        }
    }
}

const FuzzTarget capture_target = {"capture", add_seeds, run, 400};
