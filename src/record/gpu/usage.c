#include "record/gpu/usage.h"

#include "base/each.h"
#include "protocol/title_gpu.h"
#include "store/streams/rows_gpu.h"

#define REGION_LIMIT 64

typedef struct MemoryRegion {
    int64_t counter_id;
    double size_bytes;
    double stored_bytes;
} MemoryRegion;

struct Usage {
    Writer *writer;
    Engines *engines;
    int64_t process_id;
    uint64_t wants;
    int64_t time_ns;
    GHashTable *clients; /* as last read: by device and id, the values of each by key */
    GHashTable *regions; /* by the counter's name */
};

static GHashTable *table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

Usage *usage_new(Writer *writer, Engines *engines, int64_t process_id, uint64_t wants)
{
    Usage *usage = g_new(Usage, 1);
    *usage = (Usage){writer,
                     engines,
                     process_id,
                     wants,
                     .clients = table_new(NULL),
                     .regions = table_new(g_free)};
    return usage;
}

void usage_free(Usage *usage)
{
    g_hash_table_unref(usage->clients);
    g_hash_table_unref(usage->regions);
    g_free(usage);
}

/* The keys lose their "drm-". */
static GHashTable *client_parse(const char *text)
{
    GHashTable *values = table_new(g_free);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++) {
        char *colon = strchr(*line, ':');
        if (colon && g_str_has_prefix(*line, "drm-"))
            g_hash_table_insert(values, g_strndup(*line + 4, colon - *line - 4),
                                g_strdup(g_strstrip(colon + 1)));
    }
    return values;
}

static const char *device_of(GHashTable *client)
{
    const char *device = g_hash_table_lookup(client, "pdev");
    device = device ? device : g_hash_table_lookup(client, "driver");
    return device ? device : "";
}

/* -1 if it has no such key. */
static double number_of(GHashTable *client, const char *prefix, const char *name)
{
    g_autofree char *key = g_strconcat(prefix, name, NULL);
    const char *text = g_hash_table_lookup(client, key);
    if (!text)
        return -1;
    char *unit;
    double number = (double)g_ascii_strtoull(text, &unit, 10);
    return number * (strstr(unit, "MiB") ? 0x1p20 : strstr(unit, "KiB") ? 0x1p10 : 1);
}

/* The part of `key` after `prefix`, or NULL. */
static const char *after(const char *key, const char *prefix)
{
    return g_str_has_prefix(key, prefix) ? key + strlen(prefix) : NULL;
}

/* A count may go back for a while, and then stands at the highest that was read. */
static double growth_of(GHashTable *client, GHashTable *before, const char *prefix,
                        const char *name)
{
    double earlier = number_of(before, prefix, name);
    double growth = earlier < 0 ? 0 : number_of(client, prefix, name) - earlier;
    if (growth < 0)
        g_hash_table_insert(client, g_strconcat(prefix, name, NULL),
                            g_strdup_printf("%.0f", earlier));
    return MAX(growth, 0);
}

/* Adds to `busy`, by engine id, the client's time on the engine that `key` is about, if any. */
static void add_busy_time(Usage *usage, GHashTable *busy, GHashTable *client, GHashTable *before,
                          const char *key, int64_t period_ns)
{
    const char *name = after(key, "engine-capacity-") ? NULL : after(key, "engine-");
    double busy_ns = name ? growth_of(client, before, "engine-", name) : 0;
    if (!name && (name = after(key, "total-cycles-")) && number_of(client, "engine-", name) < 0)
        busy_ns = growth_of(client, before, "cycles-", name) * (double)period_ns /
                  MAX(1, number_of(client, key, "") - number_of(before, key, ""));
    int64_t id = busy_ns > 0 ? engines_polled_id(usage->engines, device_of(client), name) : 0;
    if (!id)
        return;
    busy_ns /= MAX(1, number_of(client, "engine-capacity-", name));
    busy_ns += (double)GPOINTER_TO_SIZE(g_hash_table_lookup(busy, GSIZE_TO_POINTER(id)));
    g_hash_table_insert(busy, GSIZE_TO_POINTER(id),
                        GSIZE_TO_POINTER((gsize)MIN(busy_ns, (double)period_ns)));
}

/* "memory-" is an older name of "resident-". */
static void add_residency(Usage *usage, GHashTable *client, const char *key)
{
    const char *name = after(key, "resident-");
    if (!name && (!(name = after(key, "memory-")) || number_of(client, "resident-", name) >= 0))
        return;
    g_autofree char *title = g_strdup_printf("GPU %s, %s: resident MiB", name, device_of(client));
    MemoryRegion *region = g_hash_table_lookup(usage->regions, title);
    if (!region && g_hash_table_size(usage->regions) < REGION_LIMIT) {
        region = g_new(MemoryRegion, 1);
        *region = (MemoryRegion){writer_new_id(usage->writer, STREAM_COUNTER_NAMES), 0, -1};
        writer_add(usage->writer, STREAM_COUNTER_NAMES,
                   &(CounterNameRow){region->counter_id, usage->process_id, title});
        g_hash_table_insert(usage->regions, g_steal_pointer(&title), region);
    }
    if (region)
        region->size_bytes += number_of(client, key, "");
}

static void store_region(const Usage *usage, MemoryRegion *region)
{
    if (region->size_bytes != region->stored_bytes)
        writer_add(
            usage->writer, STREAM_COUNTERS,
            &(CounterRow){{region->counter_id, usage->time_ns, 0}, region->size_bytes / 0x1p20});
    *region = (MemoryRegion){region->counter_id, 0, region->size_bytes};
}

static void add_client(Usage *usage, GHashTable *busy, GHashTable *client, GHashTable *before,
                       int64_t period_ns)
{
    g_autofree char **keys = (char **)g_hash_table_get_keys_as_array(client, NULL);
    for (char **key = keys; *key; key++) {
        if (before && usage->wants & GPU_WANTS_TIMING)
            add_busy_time(usage, busy, client, before, *key, period_ns);
        if (usage->wants & GPU_WANTS_MEMORY)
            add_residency(usage, client, *key);
    }
}

/* Descriptors that are copies of each other have one client id, and count once. */
void usage_take(Usage *usage, int64_t time_ns, const char *const *texts)
{
    g_autoptr(GHashTable) earlier = usage->clients;
    g_autoptr(GHashTable) busy = g_hash_table_new(NULL, NULL);
    usage->clients = table_new((GDestroyNotify)g_hash_table_unref);
    Span period = {0, usage->time_ns, time_ns - usage->time_ns};
    for (; *texts; texts++) {
        g_autoptr(GHashTable) client = client_parse(*texts);
        const char *id = g_hash_table_lookup(client, "client-id");
        g_autofree char *name = g_strjoin(" ", device_of(client), id, NULL);
        if (g_hash_table_contains(usage->clients, name))
            continue;
        add_client(usage, busy, client, g_hash_table_lookup(earlier, name), period.duration_ns);
        g_hash_table_insert(usage->clients, g_steal_pointer(&name), g_steal_pointer(&client));
    }
    FOR_EACH_ENTRY (id, busy_ns, busy) {
        period.lane = (int64_t)GPOINTER_TO_SIZE(id);
        writer_add(
            usage->writer, STREAM_GPU_JOBS,
            &(GpuJobRow){period, usage->process_id, .busy_ns = (int64_t)GPOINTER_TO_SIZE(busy_ns)});
    }
    usage->time_ns = time_ns;
    FOR_EACH_VALUE (MemoryRegion, region, usage->regions)
        store_region(usage, region);
}
