/* Writes places into a capture as files, functions and locations, each once. */
#pragma once

#include "store/read/capture.h"
#include "store/write/writer.h"
#include "symbols/names/name_source.h"

typedef struct NameStore NameStore;

NameStore *name_store_new(Writer *writer);
void name_store_free(NameStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameStore, name_store_free)

/* Learns the rows of the capture that the writer extends, so that they are used again. */
void name_store_learn(NameStore *store, Capture *capture);

/* Returns the id of the place's function. */
int64_t name_store_add_function(NameStore *store, int64_t module_id, const CodeLocation *place);

/* Takes one address's places, innermost first. Returns the innermost location's id. */
int64_t name_store_add(NameStore *store, int64_t module_id, const CodeLocation *places,
                       size_t count);
