#include "store/read/dictionary.h"

/* Bounds on what a damaged file can make a reader do. */
#define MISSING_ID_LIMIT (1 << 20)
#define ID_LIMIT (1 << 27)
#define LOADED_LIMIT_BYTES (1 << 30)

static GPtrArray *nodes_of(const Dictionary *dictionary)
{
    return dictionary->catalog->streams[dictionary->kind].roots;
}

/* Sets the range of ids, and makes room for the stream's chunks. */
static void measure(Dictionary *dictionary)
{
    const CatalogStream *stream = &dictionary->catalog->streams[dictionary->kind];
    const Schema *schema = schema_of(dictionary->kind);
    /* A flight recorder drops the earliest epochs. */
    const Node *first = schema->by_epoch && stream->roots->len ? stream->roots->pdata[0] : NULL;
    int64_t first_id = first ? CLAMP(first->first_id, 1, TIME_LIMIT_NS) : 1;
    dictionary->first_id = first_id;
    dictionary->last_id = MIN(stream->last_id, first_id + stream->row_count + MISSING_ID_LIMIT);
    if (!schema->by_epoch)
        dictionary->last_id = MIN(dictionary->last_id, ID_LIMIT);
    dictionary->chunks = g_renew(Chunk *, dictionary->chunks, stream->roots->len);
    while (dictionary->chunk_count < stream->roots->len)
        dictionary->chunks[dictionary->chunk_count++] = NULL;
}

void dictionary_init(Dictionary *dictionary, Catalog *catalog, StreamKind kind)
{
    const Schema *schema = schema_of(kind);
    *dictionary = (Dictionary){.catalog = catalog, .kind = kind};
    measure(dictionary);
    for (size_t i = 0; i < schema->width; i++)
        dictionary->missing[i].text = schema->codings[i] == CODING_TEXT ? "" : NULL;
}

void dictionary_clear(Dictionary *dictionary)
{
    for (size_t i = 0; i < dictionary->chunk_count; i++)
        chunk_release(dictionary->chunks[i]);
    g_free(dictionary->chunks);
    g_free(dictionary->by_id);
}

static const Chunk *load(Dictionary *dictionary, size_t number)
{
    Node *node = nodes_of(dictionary)->pdata[number];
    Chunk **chunk = &dictionary->chunks[number];
    if (*chunk || node->damaged)
        return *chunk;
    if (dictionary->loaded_bytes < LOADED_LIMIT_BYTES)
        *chunk = container_read(&dictionary->catalog->container, node->entry);
    node->damaged = !*chunk;
    dictionary->catalog->damaged_count += node->damaged;
    dictionary->loaded_bytes += *chunk ? (*chunk)->size_bytes : 0;
    return *chunk;
}

static void unload(Dictionary *dictionary, size_t number)
{
    dictionary->loaded_bytes -= dictionary->chunks[number]->size_bytes;
    g_clear_pointer(&dictionary->chunks[number], chunk_release);
}

static bool is_deletion(const Schema *schema, const Field *row)
{
    for (size_t column = 1; column < schema->width; column++) {
        if (schema->codings[column] != CODING_TEXT && row[column].integer)
            return false;
    }
    return true;
}

/* Takes the rows that no later one replaces, and returns how many. */
static int64_t take_rows(Dictionary *dictionary, const Chunk *chunk)
{
    int64_t count = 0;
    for (size_t i = chunk->rows.count; i-- > 0;) {
        const Field *row = row_buffer_at(&chunk->rows, i);
        if (row->integer > 0 && row->integer <= dictionary->last_id &&
            !dictionary->by_id[row->integer]) {
            dictionary->by_id[row->integer] = row;
            count++;
        }
    }
    return count;
}

/* From the last chunk back, so that those whose rows have all been replaced take no memory. */
static void load_all(Dictionary *dictionary)
{
    const Schema *schema = schema_of(dictionary->kind);
    dictionary->by_id = g_new0(const void *, dictionary->last_id + 1);
    int64_t found_count = 0;
    for (size_t number = nodes_of(dictionary)->len; number-- > 0;) {
        if (schema->is_revised && found_count == dictionary->last_id)
            break;
        const Chunk *chunk = load(dictionary, number);
        int64_t count = chunk ? take_rows(dictionary, chunk) : 0;
        found_count += count;
        if (chunk && count == 0)
            unload(dictionary, number);
    }
    for (int64_t id = 1; schema->is_revised && id <= dictionary->last_id; id++) {
        if (dictionary->by_id[id] && is_deletion(schema, dictionary->by_id[id]))
            dictionary->by_id[id] = NULL;
    }
}

static const void **place_of(const Dictionary *dictionary, const Field *row)
{
    return row->integer > 0 && row->integer <= dictionary->last_id
               ? &dictionary->by_id[row->integer]
               : NULL;
}

static bool is_replaced(const Dictionary *dictionary, const Chunk *chunk)
{
    for (size_t i = 0; i < chunk->rows.count; i++) {
        const Field *row = row_buffer_at(&chunk->rows, i);
        const void **place = place_of(dictionary, row);
        if (place && *place == row)
            return false;
    }
    return true;
}

static void replace_rows(Dictionary *dictionary, size_t number)
{
    const Chunk *chunk = load(dictionary, number);
    for (size_t i = 0; chunk && i < chunk->rows.count; i++) {
        const Field *row = row_buffer_at(&chunk->rows, i);
        const void **place = place_of(dictionary, row);
        if (place)
            *place = row;
    }
    /* Each checkpoint replaces the metadata "end" twice. */
    const Chunk *previous = number > 0 ? dictionary->chunks[number - 1] : NULL;
    if (previous && is_replaced(dictionary, previous))
        unload(dictionary, number - 1);
}

void dictionary_grow(Dictionary *dictionary)
{
    size_t number = dictionary->chunk_count;
    int64_t id = dictionary->last_id + 1;
    if (number == nodes_of(dictionary)->len)
        return;
    /* Such a dictionary is read from its end, and only as far as needed. */
    if (schema_of(dictionary->kind)->is_revised) {
        dictionary_clear(dictionary);
        dictionary_init(dictionary, dictionary->catalog, dictionary->kind);
        return;
    }
    measure(dictionary);
    if (!dictionary->by_id)
        return;
    dictionary->by_id = g_renew(const void *, dictionary->by_id, dictionary->last_id + 1);
    for (; id <= dictionary->last_id; id++)
        dictionary->by_id[id] = NULL;
    for (; number < dictionary->chunk_count; number++)
        replace_rows(dictionary, number);
}

static int compare_id_with_row(const void *id, const void *row)
{
    return COMPARE(*(const int64_t *)id, ((const Field *)row)->integer);
}

/* Ids usually have no gaps, so the row's place is known. */
static const void *guess_row(const Chunk *chunk, int64_t id)
{
    if (!chunk || chunk->rows.count == 0)
        return NULL;
    uint64_t place = (uint64_t)id - (uint64_t)chunk->rows.cells->integer;
    const Field *row = place < chunk->rows.count ? row_buffer_at(&chunk->rows, place) : NULL;
    return row && row->integer == id ? row : NULL;
}

static int compare_id_with_node(const void *key, const void *element)
{
    int64_t id = *(const int64_t *)key;
    const Node *node = *(Node *const *)element;
    return (id > node->last_id) - (id < node->first_id);
}

static void unload_all(Dictionary *dictionary)
{
    for (size_t i = 0; i < nodes_of(dictionary)->len; i++)
        g_clear_pointer(&dictionary->chunks[i], chunk_release);
    dictionary->loaded_bytes = 0;
}

static const void *find_in_epoch(Dictionary *dictionary, int64_t id)
{
    const void *row = guess_row(dictionary->latest, id);
    if (row)
        return row;
    if (schema_of(dictionary->kind)->is_bulky)
        unload_all(dictionary);
    GPtrArray *nodes = nodes_of(dictionary);
    void **found = bsearch(&id, nodes->pdata, nodes->len, sizeof(Node *), compare_id_with_node);
    const Chunk *chunk = found ? load(dictionary, found - nodes->pdata) : NULL;
    dictionary->latest = chunk;
    row = guess_row(chunk, id);
    if (row || !chunk || chunk->rows.count == 0)
        return row;
    return bsearch(&id, chunk->rows.cells, chunk->rows.count, chunk->rows.width * sizeof(Field),
                   compare_id_with_row);
}

const void *dictionary_find(Dictionary *dictionary, int64_t id)
{
    if (id <= 0 || id > dictionary->last_id)
        return NULL;
    if (!dictionary->by_id && schema_of(dictionary->kind)->by_epoch)
        return find_in_epoch(dictionary, id);
    if (!dictionary->by_id)
        load_all(dictionary);
    return dictionary->by_id[id];
}
