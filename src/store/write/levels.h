/* The latest value of each counter: CounterRows, by their lanes. */
#pragma once

#include <glib.h>

#include "store/streams/rows.h"

static inline GHashTable *levels_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static inline void levels_offer(GHashTable *levels, const CounterRow *row)
{
    void *key = GSIZE_TO_POINTER(row->span.lane);
    CounterRow *level = g_hash_table_lookup(levels, key);
    if (!level)
        g_hash_table_insert(levels, key, g_memdup2(row, sizeof *row));
    else if (row->span.start_ns >= level->span.start_ns)
        *level = *row;
}
