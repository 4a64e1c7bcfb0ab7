/* Loops over GLib's containers, and a binary search. In a loop, `break` and `continue` work as
 * usual, and `item` is declared as a pointer to `Type`. */
#pragma once

#include <glib.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and the names of variables

/* Items that the body appends are visited too. */
#define FOR_EACH_AT(Type, item, array, address)                                                    \
    for (guint item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                    \
        for (Type * item; item##_index < (array)->len && (item = (address), 1); item##_index++)

#define FOR_EACH(Type, item, array)                                                                \
    FOR_EACH_AT (Type, item, array, &g_array_index(array, Type, item##_index))
#define FOR_EACH_POINTER(Type, item, array)                                                        \
    FOR_EACH_AT (Type, item, array, (array)->pdata[item##_index])

/* For a GHashTable, to which the body must not add, and from which it must not remove. In the
 * first, `key` and `value` are void pointers. */
#define FOR_EACH_ENTRY(key, value, table)                                                          \
    WITH_ITERATOR (key, table)                                                                     \
        for (void *key, *value; g_hash_table_iter_next(&key##_at, &key, &value);)
#define FOR_EACH_VALUE(Type, item, table)                                                          \
    WITH_ITERATOR (item, table)                                                                    \
        for (Type * item; g_hash_table_iter_next(&item##_at, NULL, (void **)&item);)
#define WITH_ITERATOR(name, table)                                                                 \
    for (GHashTableIter name##_at, *name##_once = &name##_at;                                      \
         name##_once && (g_hash_table_iter_init(&name##_at, table), 1); name##_once = NULL)

/* The first `index` below `count` at which `is_before` is false; or `count`. The condition must be
 * true of all earlier indexes, and of no later one. */
#define PARTITION_POINT(index, count, is_before)                                                   \
    G_GNUC_EXTENSION({                                                                             \
        size_t index##_low = 0;                                                                    \
        for (size_t index##_high = (count); index##_low < index##_high;) {                         \
            size_t index = (index##_low + index##_high) / 2;                                       \
            if (is_before)                                                                         \
                index##_low = index + 1;                                                           \
            else                                                                                   \
                index##_high = index;                                                              \
        }                                                                                          \
        index##_low;                                                                               \
    })
// NOLINTEND(bugprone-macro-parentheses)
