#include "server/home/gauges.h"

#include <stdio.h>
#include <time.h>

#include "base/duration.h"
#include "os/procfs.h"
#include "server/home/gpu_gauge.h"

/* A count that only rises, and the measure that it is a share of, when they were last read. */
typedef struct Odometer {
    double count;
    double whole;
} Odometer;

struct Gauges {
    pid_t pid;
    GpuGauge *gpu;
    GHashTable *odometers; /* by name */
    History *history;      /* these two during a reading */
    int64_t time_ns;
};

Gauges *gauges_new(pid_t pid)
{
    Gauges *gauges = g_new(Gauges, 1);
    *gauges = (Gauges){.pid = pid,
                       .gpu = gpu_gauge_new(pid),
                       .odometers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return gauges;
}

void gauges_free(Gauges *gauges)
{
    if (!gauges)
        return;
    gpu_gauge_free(gauges->gpu);
    g_hash_table_unref(gauges->odometers);
    g_free(gauges);
}

static void add_level(Gauges *gauges, const char *graph, const char *name, const char *unit,
                      double value)
{
    history_add(gauges->history,
                &(HistoryReading){graph, name, unit, gauges->time_ns, 1, value, value});
}

static void add_rate(Gauges *gauges, const char *graph, const char *name, const char *unit,
                     Odometer now)
{
    char *key = g_strconcat(graph, "/", name, NULL);
    const Odometer *before = g_hash_table_lookup(gauges->odometers, key);
    if (before && now.whole > before->whole && now.count >= before->count)
        add_level(gauges, graph, name, unit,
                  (now.count - before->count) / (now.whole - before->whole));
    g_hash_table_insert(gauges->odometers, key, g_memdup2(&now, sizeof now));
}

static void read_cores(Gauges *gauges)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/stat", &text, NULL, NULL);
    for (char *line = text; line && (line = strstr(line, "\ncpu"));) {
        char name[32];
        snprintf(name, sizeof name, "Core %ld", strtol(line + strlen("\ncpu"), &line, 10));
        /* User, nice, system, idle, waiting for I/O, interrupts, soft interrupts, stolen. */
        Odometer ticks = {0};
        for (int field = 0; field < 8; field++) {
            double count = strtod(line, &line);
            ticks.count += field == 3 || field == 4 ? 0 : 100 * count;
            ticks.whole += count;
        }
        add_rate(gauges, "cores", name, "%", ticks);
    }
}

static void read_io(Gauges *gauges, double seconds)
{
    static const char *const keys[][2] = {
        {"rchar:", "Read"}, {"wchar:", "Written"}, {"read_bytes:", "From disk"}};
    g_autofree char *path = g_strdup_printf("/proc/%d/io", gauges->pid);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    for (size_t i = 0; text && i < G_N_ELEMENTS(keys); i++) {
        const char *line = strstr(text, keys[i][0]);
        if (line)
            add_rate(gauges, "io", keys[i][1], "B/s",
                     (Odometer){strtod(line + strlen(keys[i][0]), NULL), seconds});
    }
}

void gauges_read(Gauges *gauges, History *history, int64_t now_ns)
{
    /* A rate belongs to the step that has just ended. */
    gauges->history = history;
    gauges->time_ns = gauges->time_ns ? gauges->time_ns : now_ns;
    double seconds = (double)now_ns / SECOND_NS;
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(gauges->pid, &clock) == 0 && clock_gettime(clock, &used) == 0)
        add_rate(
            gauges, "cpu", "Title", "%",
            (Odometer){100 * ((double)used.tv_sec + (double)used.tv_nsec / SECOND_NS), seconds});
    read_cores(gauges);
    gpu_gauge_read(gauges->gpu, history, gauges->time_ns);
    int64_t resident_bytes = procfs_resident_bytes(gauges->pid);
    if (resident_bytes > 0)
        add_level(gauges, "memory", "Resident", "B", resident_bytes);
    read_io(gauges, seconds);
    gauges->time_ns = now_ns;
}
