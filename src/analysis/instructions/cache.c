#include "analysis/instructions/cache.h"

#include "analysis/query/label.h"
#include "base/error.h"
#include "base/quantity.h"

#define WAY_LIMIT 256
#define ENTRY_LIMIT (1 << 24)
#define L1_ENTRY_LIMIT (1 << 20)

static const char *const names[] = CACHE_LEVEL_NAMES;

static const Geometry common = {
    {{32 << 10, 8}, {32 << 10, 8}, {1 << 20, 16}, {16 << 20, 16}, {1536, 12}}};

static int64_t entry_count(CacheShape shape, CacheLevel level)
{
    return level == CACHE_TLB ? shape.size : shape.size / CACHE_LINE_BYTES;
}

static int64_t entry_limit(CacheLevel level)
{
    return level <= CACHE_L1D ? L1_ENTRY_LIMIT : ENTRY_LIMIT;
}

/* Takes cachegrind's spelling too, which ends with the size of a line. */
static bool parse_shape(const char *text, CacheLevel level, CacheShape *shape)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", 4);
    guint count = g_strv_length(parts);
    int64_t line_bytes = CACHE_LINE_BYTES;
    CacheShape read = *shape;
    if (count < 1 || count > 3 || !quantity_parse(parts[0], 1024, &read.size) ||
        (count > 1 && !quantity_parse(parts[1], 1024, &read.way_count)) ||
        (count > 2 && !quantity_parse(parts[2], 1024, &line_bytes)))
        return false;
    int64_t entries = entry_count(read, level);
    if (line_bytes != CACHE_LINE_BYTES || read.way_count > WAY_LIMIT || entries < read.way_count ||
        entries > entry_limit(level))
        return false;
    *shape = read;
    return true;
}

bool geometry_read(const Filter *filter, Geometry *geometry, GError **error)
{
    *geometry = common;
    for (int level = 0; level < CACHE_LEVEL_COUNT; level++) {
        g_autofree char *key = g_strconcat("cache_", names[level], NULL);
        const char *recorded = capture_metadata(filter->capture, key);
        bool is_offered = options_find(&filter->options, names[level]);
        const char *given = is_offered ? filter_text(filter, names[level]) : NULL;
        if (recorded)
            parse_shape(recorded, level, &geometry->of[level]);
        if (given && !parse_shape(given, level, &geometry->of[level]))
            return error_set(error,
                             "--%s cannot be \"%s\"; give a size and up to %d ways, such as %s, "
                             "with room for one set and at most %ld %s",
                             names[level], given, WAY_LIMIT,
                             level == CACHE_TLB ? "1536,12" : "32K,8", entry_limit(level),
                             level == CACHE_TLB ? "entries" : "lines of 64 bytes");
    }
    return true;
}

const char *geometry_label(const Filter *filter, const Geometry *geometry, CacheLevel level)
{
    CacheShape shape = geometry->of[level];
    const char *size = level == CACHE_TLB ? label_count(filter, shape.size, "entry", "entries")
                       : shape.size % (1 << 20)
                           ? label_printf(filter, "%g KiB", (double)shape.size / 1024)
                           : label_printf(filter, "%ld MiB", shape.size >> 20);
    return label_printf(filter, "%s, %s", size,
                        label_count(filter, shape.way_count, "way", "ways"));
}

void cache_init(Cache *cache, const Geometry *geometry, CacheLevel level)
{
    uint64_t way_count = geometry->of[level].way_count;
    uint64_t set_count = entry_count(geometry->of[level], level) / way_count;
    *cache = (Cache){g_new(uint64_t, set_count * way_count), set_count,
                     set_count & (set_count - 1) ? 0 : set_count - 1, way_count};
    for (uint64_t set = 0; set < set_count; set++)
        for (uint64_t way = 0; way < way_count; way++)
            cache->entries[set * way_count + way] = way;
}

void cache_clear(Cache *cache)
{
    g_free(cache->entries);
}
