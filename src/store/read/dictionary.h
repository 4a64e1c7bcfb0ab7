/* Finds a dictionary's rows by id. It reads chunks when they are first needed, and keeps them. */
#pragma once

#include "store/read/catalog.h"

typedef struct Dictionary {
    Catalog *catalog;
    StreamKind kind;
    int64_t first_id;
    int64_t last_id;
    const void **by_id; /* for dictionaries whose rows may be replaced */
    Chunk **chunks;     /* one for each of the stream's roots */
    size_t chunk_count;
    const Chunk *latest; /* where the last row of an epoch's dictionary was found */
    size_t loaded_bytes;
    Field missing[COLUMN_LIMIT];
} Dictionary;

void dictionary_init(Dictionary *dictionary, Catalog *catalog, StreamKind kind);

/* After catalog_grow. Rows that were found before are no longer valid, unless they belong to
 * epochs. */
void dictionary_grow(Dictionary *dictionary);

void dictionary_clear(Dictionary *dictionary);
const void *dictionary_find(Dictionary *dictionary, int64_t id);
