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
    GHashTable *copies[2]; /* of the sites of this epoch and of the one before, by id */
};

TitleNames *title_names_new(Writer *writer)
{
    TitleNames *names = g_new0(TitleNames, 1);
    names->writer = writer;
    names->seed = (uint64_t)g_random_int() << 32 | g_random_int();
    names->epoch = writer_epoch(writer);
    id_table_init(&names->sites, TABLE_BITS);
    id_table_init(&names->counters, TABLE_BITS);
    for (size_t age = 0; age < G_N_ELEMENTS(names->copies); age++)
        names->copies[age] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return names;
}

void title_names_free(TitleNames *names)
{
    id_table_destroy(&names->sites);
    id_table_destroy(&names->counters);
    for (size_t age = 0; age < G_N_ELEMENTS(names->copies); age++)
        g_hash_table_unref(names->copies[age]);
    g_free(names);
}

static TitleSite *copy_site(const TitleSite *site)
{
    TitleSite *copy = g_malloc(sizeof *site + site->format_size + 1);
    *copy = *site;
    memcpy(copy->format, site->format, site->format_size + 1);
    return copy;
}

static void begin_epoch(TitleNames *names)
{
    id_table_empty(&names->sites);
    GHashTable *oldest = names->copies[1];
    g_hash_table_remove_all(oldest);
    names->copies[1] = names->copies[0];
    names->copies[0] = oldest;
}

void title_names_store_site(TitleNames *names, TitleSite *site)
{
    if (names->sites.count == ENTRY_LIMIT && names->epoch == writer_epoch(names->writer))
        writer_next_epoch(names->writer);
    if (names->epoch != writer_epoch(names->writer))
        begin_epoch(names);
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
        g_hash_table_insert(names->copies[0], GSIZE_TO_POINTER(site->stored_id), copy_site(site));
        writer_add(names->writer, STREAM_SITES,
                   &(SiteRow){.id = site->stored_id,
                              .color = site->color,
                              .source = SITE_API,
                              .format = site->format,
                              .argument_types = site->argument_types});
    }
    site->stored_epoch = names->epoch;
}

static const TitleSite *find_site(const TitleNames *names, int64_t site_id)
{
    return g_hash_table_lookup(names->copies[0], GSIZE_TO_POINTER(site_id))
               ?: g_hash_table_lookup(names->copies[1], GSIZE_TO_POINTER(site_id));
}

uint32_t title_names_color(TitleNames *names, int64_t site_id)
{
    const TitleSite *site = find_site(names, site_id);
    return site ? site->color : 0;
}

int64_t title_names_recolor(TitleNames *names, int64_t site_id, uint32_t color)
{
    const TitleSite *site = find_site(names, site_id);
    if (!site)
        return site_id;
    g_autofree TitleSite *recolored = copy_site(site);
    recolored->color = color;
    title_names_store_site(names, recolored);
    return recolored->stored_id;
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
