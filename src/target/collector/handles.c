/* A hash table that only grows. */
#include <stdlib.h>
#include <string.h>

#include "target/collector/collector.h"

#define BUCKET_COUNT 16381

typedef struct Entry {
    struct Entry *next;
    HandleKind kind;
    const char *name;
    uint64_t handle[]; /* followed by the name */
} Entry;

static Entry *buckets[BUCKET_COUNT];

static Entry *new_entry(HandleKind kind, const char *name, size_t size_bytes)
{
    Entry *entry = calloc(1, sizeof *entry + size_bytes + strlen(name) + 1);
    if (entry) {
        entry->kind = kind;
        entry->name = strcpy((char *)entry->handle + size_bytes, name);
    }
    return entry;
}

void *handle_find(HandleKind kind, const char *name, size_t size_bytes, HandleFiller *fill,
                  int detail)
{
    if (!name)
        return NULL;
    uint32_t hash = kind;
    for (const char *at = name; *at; at++)
        hash = 131 * hash + (unsigned char)*at;
    Entry **bucket = &buckets[hash % BUCKET_COUNT];
    Entry *first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE), *made = NULL;
    do {
        for (Entry *entry = first; entry; entry = entry->next) {
            if (entry->kind == kind && strcmp(entry->name, name) == 0) {
                free(made);
                return entry->handle;
            }
        }
        if (!made && !(made = new_entry(kind, name, size_bytes)))
            return NULL;
        fill(made->handle, made->name, detail);
        made->next = first;
    } while (!__atomic_compare_exchange_n(bucket, &first, made, false, __ATOMIC_RELEASE,
                                          __ATOMIC_ACQUIRE));
    return made->handle;
}
