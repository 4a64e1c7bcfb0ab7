#include "symbols/names/name_store.h"

#include <xxhash.h>

#include "symbols/binary/id_table.h"

#define FILE_TABLE_BITS 17
#define FUNCTION_TABLE_BITS 19
#define LOCATION_TABLE_BITS 19

/* In `bare_functions`, marks a function that has since been given its file. */
#define TAKEN (-1)

/* The tables are keyed by 128-bit hashes, and so hold no text. */
struct NameStore {
    Writer *writer;
    IdTable files;
    IdTable functions;
    IdTable locations;
    IdTable bare_functions; /* functions learnt without a file, by module and name */
};

NameStore *name_store_new(Writer *writer)
{
    NameStore *store = g_new0(NameStore, 1);
    store->writer = writer;
    id_table_init(&store->files, FILE_TABLE_BITS);
    id_table_init(&store->functions, FUNCTION_TABLE_BITS);
    id_table_init(&store->locations, LOCATION_TABLE_BITS);
    id_table_init(&store->bare_functions, FUNCTION_TABLE_BITS);
    return store;
}

void name_store_free(NameStore *store)
{
    id_table_destroy(&store->files);
    id_table_destroy(&store->functions);
    id_table_destroy(&store->locations);
    id_table_destroy(&store->bare_functions);
    g_free(store);
}

static int64_t get(const IdTable *table, XXH128_hash_t key)
{
    return id_table_get(table, key.low64, key.high64);
}

static int64_t set(IdTable *table, XXH128_hash_t key, int64_t id)
{
    id_table_set(table, key.low64, key.high64, id);
    return id;
}

static XXH128_hash_t text_key(const char *text, uint64_t seed)
{
    return XXH3_128bits_withSeed(text, strlen(text), seed);
}

static XXH128_hash_t function_key(const FunctionRow *row, uint64_t variant)
{
    uint64_t numbers[] = {row->module_id, row->file_id, row->line, variant};
    return text_key(row->signature, XXH3_64bits(numbers, sizeof numbers));
}

static XXH128_hash_t location_key(const LocationRow *row)
{
    int64_t numbers[] = {row->function_id, row->file_id, row->line, row->caller_id};
    return XXH3_128bits(numbers, sizeof numbers);
}

void name_store_learn(NameStore *store, Capture *capture)
{
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_FILES); id++) {
        const FileRow *row = capture_find(capture, STREAM_FILES, id);
        if (row)
            set(&store->files, text_key(row->path, 0), id);
    }
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_FUNCTIONS); id++) {
        const FunctionRow *row = capture_find(capture, STREAM_FUNCTIONS, id);
        if (row)
            set(&store->functions, function_key(row, 0), id);
        if (row && !row->file_id)
            set(&store->bare_functions, text_key(row->signature, row->module_id), id);
    }
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_LOCATIONS); id++) {
        const LocationRow *row = capture_find(capture, STREAM_LOCATIONS, id);
        if (row)
            set(&store->locations, location_key(row), id);
    }
}

static int64_t add_file(NameStore *store, const char *path)
{
    if (!path)
        return 0;
    XXH128_hash_t key = text_key(path, 0);
    FileRow row = {get(&store->files, key), path};
    if (!row.id) {
        row.id = set(&store->files, key, writer_new_id(store->writer, STREAM_FILES));
        writer_add(store->writer, STREAM_FILES, &row);
    }
    return row.id;
}

/* A function that was stored without its file keeps its id when the file becomes known. */
static int64_t new_function_id(NameStore *store, const FunctionRow *row)
{
    XXH128_hash_t key = text_key(row->signature, row->module_id);
    int64_t bare_id = row->file_id ? get(&store->bare_functions, key) : 0;
    if (bare_id <= 0)
        return writer_new_id(store->writer, STREAM_FUNCTIONS);
    set(&store->bare_functions, key, TAKEN);
    return bare_id;
}

int64_t name_store_add_function(NameStore *store, int64_t module_id, const CodeLocation *place)
{
    FunctionRow row = {.module_id = module_id,
                       .file_id = add_file(store, place->function_file),
                       .line = place->function_line,
                       .name = place->name,
                       .signature = place->signature};
    XXH128_hash_t key = function_key(&row, place->variant);
    row.id = get(&store->functions, key);
    if (!row.id) {
        row.id = set(&store->functions, key, new_function_id(store, &row));
        writer_add(store->writer, STREAM_FUNCTIONS, &row);
    }
    return row.id;
}

int64_t name_store_add(NameStore *store, int64_t module_id, const CodeLocation *places,
                       size_t count)
{
    int64_t id = 0;
    while (count--) {
        LocationRow row = {.function_id = name_store_add_function(store, module_id, &places[count]),
                           .line = places[count].line,
                           .caller_id = id};
        row.file_id = add_file(store, places[count].file);
        XXH128_hash_t key = location_key(&row);
        row.id = get(&store->locations, key);
        if (!row.id) {
            row.id = set(&store->locations, key, writer_new_id(store->writer, STREAM_LOCATIONS));
            writer_add(store->writer, STREAM_LOCATIONS, &row);
        }
        id = row.id;
    }
    return id;
}
