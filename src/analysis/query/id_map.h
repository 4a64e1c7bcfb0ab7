/* A map from one or two ids to a number, for finding things in flat arrays. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A GHashTable whose keys come from id_key. */
GHashTable *id_map_new(GDestroyNotify free_value);

/* Only the low 32 bits of each count. */
static inline void *id_key(int64_t first, int64_t second)
{
    return GSIZE_TO_POINTER((uint64_t)first << 32 | (uint32_t)second);
}

/* The element of `array` for `key`. A new key appends one, cleared if the array clears. It is valid
 * until the array grows. */
void *id_map_element(GHashTable *map, GArray *array, void *key);

/* The map for `key` in a map of maps, which frees them with g_hash_table_unref. A new key adds one.
 */
GHashTable *id_map_inner(GHashTable *maps, void *key);
