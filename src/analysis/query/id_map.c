#include "analysis/query/id_map.h"

static guint hash_key(const void *key)
{
    return GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

GHashTable *id_map_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_key, NULL, NULL, free_value);
}

void *id_map_element(GHashTable *map, GArray *array, void *key)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(map, key));
    if (!number) {
        number = g_array_set_size(array, array->len + 1)->len;
        g_hash_table_insert(map, key, GUINT_TO_POINTER(number));
    }
    return array->data + (size_t)(number - 1) * g_array_get_element_size(array);
}

GHashTable *id_map_inner(GHashTable *maps, void *key)
{
    GHashTable *map = g_hash_table_lookup(maps, key);
    if (!map)
        g_hash_table_insert(maps, key, map = id_map_new(NULL));
    return map;
}
