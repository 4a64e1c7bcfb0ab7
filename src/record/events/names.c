#include "record/events/names.h"

#include <xxhash.h>

#define SLOT_COUNT (1 << 17)
#define ENTRY_LIMIT (SLOT_COUNT / 2)

/* An entry is known by a 128-bit hash alone, so that its text need not be kept. */
typedef struct Slot {
    XXH128_hash_t hash;
    int64_t id; /* 0 if empty */
} Slot;

typedef struct Table {
    Slot *slots;
    size_t count;
} Table;

struct TitleNames {
    Writer *writer;
    uint64_t seed; /* so that a title cannot aim its names at one slot */
    uint32_t epoch;
    Table sites;
    Table counters;
};

static void table_clear(Table *table)
{
    g_free(table->slots);
    *table = (Table){.slots = g_new0(Slot, SLOT_COUNT)};
}

static Slot *table_find(Table *table, XXH128_hash_t hash)
{
    for (size_t index = hash.low64;; index++) {
        Slot *slot = &table->slots[index % SLOT_COUNT];
        if (!slot->id || XXH128_isEqual(slot->hash, hash))
            return slot;
    }
}

TitleNames *title_names_new(Writer *writer)
{
    TitleNames *names = g_new0(TitleNames, 1);
    names->writer = writer;
    names->seed = (uint64_t)g_random_int() << 32 | g_random_int();
    names->epoch = writer_epoch(writer);
    table_clear(&names->sites);
    table_clear(&names->counters);
    return names;
}

void title_names_free(TitleNames *names)
{
    g_free(names->sites.slots);
    g_free(names->counters.slots);
    g_free(names);
}

void title_names_store_site(TitleNames *names, TitleSite *site)
{
    if (names->sites.count == ENTRY_LIMIT && names->epoch == writer_epoch(names->writer))
        writer_next_epoch(names->writer);
    if (names->epoch != writer_epoch(names->writer))
        table_clear(&names->sites);
    names->epoch = writer_epoch(names->writer);

    /* The types are padded with zeros, and the format follows them directly. */
    static_assert(offsetof(TitleSite, format) ==
                      offsetof(TitleSite, argument_types) + sizeof site->argument_types,
                  "one run of bytes");
    XXH128_hash_t hash =
        XXH3_128bits_withSeed((const char *)site + offsetof(TitleSite, argument_types),
                              sizeof site->argument_types + site->format_size, names->seed);
    hash.low64 ^= (site->color * (names->seed | 1)) >> 32;
    hash.high64 ^= site->color;
    Slot *slot = table_find(&names->sites, hash);
    if (!slot->id) {
        *slot = (Slot){hash, writer_new_id(names->writer, STREAM_SITES)};
        names->sites.count++;
        writer_add(names->writer, STREAM_SITES,
                   &(SiteRow){.id = slot->id,
                              .color = site->color,
                              .source = SITE_API,
                              .format = site->format,
                              .argument_types = site->argument_types});
    }
    site->stored_id = slot->id;
    site->stored_epoch = names->epoch;
}

int64_t title_names_counter_id(TitleNames *names, int64_t process_id, TitleSite *site)
{
    if (site->counter_id)
        return site->counter_id;
    if (names->counters.count == ENTRY_LIMIT)
        table_clear(&names->counters);
    XXH128_hash_t hash =
        XXH3_128bits_withSeed(site->format, site->format_size, names->seed + process_id);
    Slot *slot = table_find(&names->counters, hash);
    if (!slot->id) {
        *slot = (Slot){hash, writer_new_id(names->writer, STREAM_COUNTER_NAMES)};
        names->counters.count++;
        writer_add(names->writer, STREAM_COUNTER_NAMES,
                   &(CounterNameRow){slot->id, process_id, site->format});
    }
    return site->counter_id = slot->id;
}
