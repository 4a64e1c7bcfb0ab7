/* A set of ids as an ascending array of int64_t, which is also how a Selection takes its lanes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Its `data` is never NULL, so an empty set selects no lane. */
GArray *id_set_new(void);
void id_set_add(GArray *set, int64_t id);
bool id_set_has(const GArray *set, int64_t id);

/* The place of `id` in the set, or -1. */
int id_set_find(const GArray *set, int64_t id);

static inline int64_t id_set_at(const GArray *set, size_t place)
{
    return g_array_index(set, int64_t, place);
}
