#include "record/events/names.h"

#include <xxhash.h>

#include "symbols/binary/id_table.h"

#define TABLE_BITS 17
#define ENTRY_LIMIT (1 << (TABLE_BITS - 1))

/* An entry is known by a 128-bit hash alone, so that its text need not be kept. */
struct TitleNames {
    Writer *writer;
    uint64_t seed; /* so that a title cannot aim its names at one slot */
    uint32_t epoch;
    IdTable sites;
    IdTable counters;
};

TitleNames *title_names_new(Writer *writer)
{
    TitleNames *names = g_new0(TitleNames, 1);
    names->writer = writer;
    names->seed = (uint64_t)g_random_int() << 32 | g_random_int();
    names->epoch = writer_epoch(writer);
    id_table_init(&names->sites, TABLE_BITS);
    id_table_init(&names->counters, TABLE_BITS);
    return names;
}

void title_names_free(TitleNames *names)
{
    id_table_destroy(&names->sites);
    id_table_destroy(&names->counters);
    g_free(names);
}

void title_names_store_site(TitleNames *names, TitleSite *site)
{
    if (names->sites.count == ENTRY_LIMIT && names->epoch == writer_epoch(names->writer))
        writer_next_epoch(names->writer);
    if (names->epoch != writer_epoch(names->writer))
        id_table_empty(&names->sites);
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
    site->stored_id = id_table_get(&names->sites, hash.low64, hash.high64);
    if (!site->stored_id) {
        site->stored_id = writer_new_id(names->writer, STREAM_SITES);
        id_table_set(&names->sites, hash.low64, hash.high64, site->stored_id);
        writer_add(names->writer, STREAM_SITES,
                   &(SiteRow){.id = site->stored_id,
                              .color = site->color,
                              .source = SITE_API,
                              .format = site->format,
                              .argument_types = site->argument_types});
    }
    site->stored_epoch = names->epoch;
}

int64_t title_names_counter_id(TitleNames *names, int64_t process_id, TitleSite *site)
{
    if (site->counter_id)
        return site->counter_id;
    if (names->counters.count == ENTRY_LIMIT)
        id_table_empty(&names->counters);
    XXH128_hash_t hash =
        XXH3_128bits_withSeed(site->format, site->format_size, names->seed + process_id);
    site->counter_id = id_table_get(&names->counters, hash.low64, hash.high64);
    if (!site->counter_id) {
        site->counter_id = writer_new_id(names->writer, STREAM_COUNTER_NAMES);
        id_table_set(&names->counters, hash.low64, hash.high64, site->counter_id);
        writer_add(names->writer, STREAM_COUNTER_NAMES,
                   &(CounterNameRow){site->counter_id, process_id, site->format});
    }
    return site->counter_id;
}
