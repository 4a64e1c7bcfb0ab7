/* The layer's containers. None locks, and each survives a failure to allocate. Zero is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ByteArray that grow, and may move as they do. */
typedef struct ByteArray {
    char *data;
    size_t size;
    size_t capacity;
} ByteArray;

bool byte_array_grow(ByteArray *bytes, size_t free_bytes);

/* Makes room for that many more. */
static inline bool byte_array_reserve(ByteArray *bytes, size_t free_bytes)
{
    return bytes->capacity - bytes->size >= free_bytes || byte_array_grow(bytes, free_bytes);
}

/* Takes bytes that have been reserved. */
static inline void *byte_array_take(ByteArray *bytes, size_t size)
{
    bytes->size += size;
    return bytes->data + bytes->size - size;
}

typedef struct MapSlot {
    uint64_t handle;
    uint64_t kind;
    void *value; /* NULL if the slot is empty */
} MapSlot;

/* From a kind and a handle to a pointer. */
typedef struct Map {
    MapSlot *slots;
    size_t slot_count;
    size_t count;
} Map;

void *map_find(const Map *map, uint64_t kind, uint64_t handle);

/* The key must not be there yet. */
bool map_add(Map *map, uint64_t kind, uint64_t handle, void *value);

/* Returns what was there, or NULL. */
void *map_remove(Map *map, uint64_t kind, uint64_t handle);

/* From the loader's key of a dispatchable handle to a pointer. Readers need no lock, since an
 * entry is emptied and used again, but never freed. */
typedef struct DispatchEntry {
    const void *key;
    void *value;
    struct DispatchEntry *next;
} DispatchEntry;

static inline void *dispatch_find(DispatchEntry *const *list, const void *handle)
{
    const void *key = *(const void *const *)handle;
    for (DispatchEntry *entry = __atomic_load_n(list, __ATOMIC_ACQUIRE); entry; entry = entry->next)
        if (__atomic_load_n(&entry->key, __ATOMIC_ACQUIRE) == key)
            return entry->value;
    return NULL;
}

bool dispatch_add(DispatchEntry **list, const void *handle, void *value);
void dispatch_remove(DispatchEntry **list, const void *value);
