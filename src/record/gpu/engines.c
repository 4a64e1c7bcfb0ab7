#include "record/gpu/engines.h"

#include "os/tracepoint.h"
#include "protocol/gpu_tracepoints.h"
#include "store/streams/rows_gpu.h"

#define ENGINE_LIMIT 1024
#define JOB_LIMIT 65536

typedef struct Engine {
    GpuEngineRow row; /* owns its text; its id is 0 until it has been stored */
    int64_t free_ns;  /* when its last job was done */
} Engine;

typedef struct Job {
    uint64_t fence[2]; /* its context and number; or on older kernels, its address */
    EngineCaller queued;
    Engine *engine;
    int64_t run_ns;
} Job;

struct Engines {
    Writer *writer;
    GArray *cards;
    TraceFormat *formats[GPU_TRACEPOINT_COUNT];
    GHashTable *engines;
    GHashTable *traced_devices;
    GHashTable *jobs;
};

static void engine_free(void *value)
{
    Engine *engine = value;
    g_free((char *)engine->row.name);
    g_free((char *)engine->row.device);
    g_free(engine);
}

static guint hash_job(const void *job)
{
    const uint64_t *fence = job;
    return (fence[0] * 31 + fence[1]) * 0x9e3779b97f4a7c15 >> 32;
}

static gboolean is_same_job(const void *left, const void *right)
{
    return memcmp(left, right, sizeof((Job){0}).fence) == 0;
}

Engines *engines_new(Writer *writer, GArray *cards)
{
    Engines *engines = g_new(Engines, 1);
    *engines =
        (Engines){.writer = writer,
                  .cards = cards,
                  .engines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, engine_free),
                  .traced_devices = g_hash_table_new(g_str_hash, g_str_equal),
                  .jobs = g_hash_table_new_full(hash_job, is_same_job, g_free, NULL)};
    return engines;
}

void engines_free(Engines *engines)
{
    for (size_t i = 0; i < GPU_TRACEPOINT_COUNT; i++)
        trace_format_free(engines->formats[i]);
    g_hash_table_unref(engines->jobs);
    g_hash_table_unref(engines->traced_devices);
    g_hash_table_unref(engines->engines);
    g_array_unref(engines->cards);
    g_free(engines);
}

void engines_add_format(Engines *engines, const char *text)
{
    TraceFormat *format = trace_format_new(text);
    for (size_t i = 0; format && i < GPU_TRACEPOINT_COUNT; i++) {
        if (!engines->formats[i] && g_str_equal(format->name, gpu_tracepoints[i].name))
            engines->formats[i] = g_steal_pointer(&format);
    }
    trace_format_free(format);
}

char *engines_explain(const Engines *engines, bool is_privileged)
{
    JobTracing tracing = {.is_privileged = is_privileged, .names_devices = true};
    for (size_t i = 0; i < GPU_TRACEPOINT_COUNT; i++) {
        const TraceFormat *format = engines->formats[i];
        tracing.has_tracepoints |= format != NULL;
        if (format && gpu_tracepoints[i].kind == GPU_TRACE_RUN)
            tracing.names_devices = g_hash_table_contains(format->fields, "dev");
    }
    return gpu_cards_explain(engines->cards, tracing);
}

/* Without a name, it gets a number, and is told from the others by `address`. */
static Engine *engine_get(Engines *engines, const char *device, const char *name, uint64_t address,
                          bool is_polled)
{
    g_autofree char *key =
        g_strdup_printf("%d %s %s %lx", is_polled, device, name ? name : "", name ? 0 : address);
    Engine *engine = g_hash_table_lookup(engines->engines, key);
    guint count = g_hash_table_size(engines->engines);
    if (engine || count == ENGINE_LIMIT)
        return engine;
    engine = g_new0(Engine, 1);
    engine->row = (GpuEngineRow){.is_polled = is_polled,
                                 .name = name ? g_strdup(name) : g_strdup_printf("ring %u", count),
                                 .device = g_strdup(device)};
    g_hash_table_insert(engines->engines, g_steal_pointer(&key), engine);
    return engine;
}

static int64_t engine_id(Engines *engines, Engine *engine)
{
    if (!engine->row.id) {
        engine->row.id = writer_new_id(engines->writer, STREAM_GPU_ENGINES);
        writer_add(engines->writer, STREAM_GPU_ENGINES, &engine->row);
    }
    return engine->row.id;
}

int64_t engines_polled_id(Engines *engines, const char *device, const char *name)
{
    if (g_hash_table_contains(engines->traced_devices, device) ||
        g_hash_table_contains(engines->traced_devices, ""))
        return 0;
    Engine *engine = engine_get(engines, device, name, 0, true);
    return engine ? engine_id(engines, engine) : 0;
}

static void run_job(Engines *engines, Job *job, const TraceRecord *record, int64_t time_ns)
{
    g_autofree char *device = trace_text(record, "dev");
    g_autofree char *name = trace_text(record, "name");
    const char *owner = gpu_cards_find_engine_owner(engines->cards, device);
    job->engine =
        owner ? engine_get(engines, owner, name, trace_number(record, "name"), false) : NULL;
    job->run_ns = time_ns;
    if (job->engine)
        g_hash_table_add(engines->traced_devices, (char *)job->engine->row.device);
}

/* A ring runs its jobs one after the other, whoever's they are. */
static void finish_job(Engines *engines, const Job *job, int64_t time_ns)
{
    int64_t start_ns = MIN(MAX(job->run_ns, job->engine->free_ns), time_ns);
    job->engine->free_ns = time_ns;
    if (job->queued.process_id)
        writer_add(engines->writer, STREAM_GPU_JOBS,
                   &(GpuJobRow){{engine_id(engines, job->engine), start_ns, time_ns - start_ns},
                                .process_id = job->queued.process_id,
                                .thread_id = job->queued.thread_id,
                                .latency_ns = start_ns - job->queued.time_ns,
                                .busy_ns = time_ns - start_ns});
}

static void take_job(Engines *engines, GpuTraceKind kind, const EngineCaller *caller,
                     const TraceRecord *record)
{
    Job key = {.fence = {trace_number(record, "fence_context") | trace_number(record, "fence"),
                         trace_number(record, "fence_seqno")}};
    Job *job = g_hash_table_lookup(engines->jobs, &key);
    if (kind == GPU_TRACE_DONE) {
        if (job && job->engine)
            finish_job(engines, job, caller->time_ns);
        g_hash_table_remove(engines->jobs, &key);
        return;
    }
    if (!job) {
        if (g_hash_table_size(engines->jobs) == JOB_LIMIT) /* their ends have been lost */
            g_hash_table_remove_all(engines->jobs);
        job = g_memdup2(&key, sizeof key);
        g_hash_table_add(engines->jobs, job);
    }
    if (kind == GPU_TRACE_QUEUED)
        *job = (Job){{key.fence[0], key.fence[1]}, .queued = *caller};
    else
        run_job(engines, job, record, caller->time_ns);
}

/* Some drivers give its name, and others its number in the kernel's memory manager. */
static char *placement_of(const TraceRecord *record, const char *field, const char *name_field)
{
    static const char *const names[] = {"system", "gtt", "vram"};
    char *name = trace_text(record, name_field);
    uint64_t number = trace_number(record, field);
    return name                           ? name
           : number < G_N_ELEMENTS(names) ? g_strdup(names[number])
                                          : g_strdup_printf("placement %lu", number);
}

static void take_move(Engines *engines, const EngineCaller *caller, const TraceRecord *record)
{
    /* Without a source, it is a buffer's first placement. */
    if (!caller->process_id || trace_number(record, "move_lacks_source"))
        return;
    g_autofree char *from = placement_of(record, "old_placement", "old_placement_name");
    g_autofree char *to = placement_of(record, "new_placement", "new_placement_name");
    uint64_t size_bytes = trace_number(record, "bo_size") | trace_number(record, "size");
    writer_add(engines->writer, STREAM_GPU_MOVES,
               &(GpuMoveRow){
                   {caller->process_id, caller->time_ns, 0}, MIN(size_bytes, INT64_MAX), from, to});
}

void engines_take_record(Engines *engines, const EngineCaller *caller, const void *bytes,
                         size_t size_bytes)
{
    uint16_t id = 0;
    memcpy(&id, bytes, MIN(size_bytes, sizeof id));
    for (size_t i = 0; i < GPU_TRACEPOINT_COUNT; i++) {
        TraceRecord record = {engines->formats[i], bytes, size_bytes};
        if (!record.format || record.format->id != id)
            continue;
        if (gpu_tracepoints[i].kind == GPU_TRACE_MOVE)
            take_move(engines, caller, &record);
        else
            take_job(engines, gpu_tracepoints[i].kind, caller, &record);
    }
}
