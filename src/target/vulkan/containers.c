#include "target/vulkan/containers.h"

#include <stdlib.h>

bool byte_array_grow(ByteArray *bytes, size_t free_bytes)
{
    size_t capacity = 2 * bytes->size + free_bytes + 256;
    char *data = realloc(bytes->data, capacity);
    if (!data)
        return false;
    bytes->data = data;
    bytes->capacity = capacity;
    return true;
}

static size_t home_of(const Map *map, uint64_t kind, uint64_t handle)
{
    return ((handle + (kind << 48)) * 0x9e3779b97f4a7c15 >> 32) & (map->slot_count - 1);
}

static MapSlot *slot_of(const Map *map, uint64_t kind, uint64_t handle)
{
    for (size_t index = home_of(map, kind, handle);; index++) {
        MapSlot *slot = &map->slots[index & (map->slot_count - 1)];
        if (!slot->value || (slot->handle == handle && slot->kind == kind))
            return slot;
    }
}

void *map_find(const Map *map, uint64_t kind, uint64_t handle)
{
    return map->count ? slot_of(map, kind, handle)->value : NULL;
}

static bool map_grow(Map *map)
{
    Map grown = {.slot_count = map->slot_count ? 2 * map->slot_count : 64, .count = map->count};
    grown.slots = calloc(grown.slot_count, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (const MapSlot *slot = map->slots; slot != map->slots + map->slot_count; slot++) {
        if (slot->value)
            *slot_of(&grown, slot->kind, slot->handle) = *slot;
    }
    free(map->slots);
    *map = grown;
    return true;
}

bool map_add(Map *map, uint64_t kind, uint64_t handle, void *value)
{
    if (2 * map->count >= map->slot_count && !map_grow(map))
        return false;
    *slot_of(map, kind, handle) = (MapSlot){handle, kind, value};
    map->count++;
    return true;
}

void *map_remove(Map *map, uint64_t kind, uint64_t handle)
{
    MapSlot *hole = map->count ? slot_of(map, kind, handle) : NULL;
    void *value = hole ? hole->value : NULL;
    if (!value)
        return NULL;
    map->count--;
    /* Later entries of the run move up, unless that would put one before its home. */
    size_t mask = map->slot_count - 1;
    for (size_t index = hole - map->slots + 1; map->slots[index & mask].value; index++) {
        MapSlot *slot = &map->slots[index & mask];
        size_t from_home = (index - home_of(map, slot->kind, slot->handle)) & mask;
        if (from_home >= ((index - (hole - map->slots)) & mask)) {
            *hole = *slot;
            hole = slot;
        }
    }
    hole->value = NULL;
    return value;
}

bool dispatch_add(DispatchEntry **list, const void *handle, void *value)
{
    DispatchEntry *entry = *list;
    while (entry && entry->key)
        entry = entry->next;
    if (!entry) {
        entry = calloc(1, sizeof *entry);
        if (!entry)
            return false;
        entry->next = *list;
        __atomic_store_n(list, entry, __ATOMIC_RELEASE);
    }
    entry->value = value;
    __atomic_store_n(&entry->key, *(const void *const *)handle, __ATOMIC_RELEASE);
    return true;
}

void dispatch_remove(DispatchEntry **list, const void *value)
{
    for (DispatchEntry *entry = *list; entry; entry = entry->next) {
        if (entry->value == value) {
            __atomic_store_n(&entry->key, NULL, __ATOMIC_RELEASE);
            entry->value = NULL;
        }
    }
}
