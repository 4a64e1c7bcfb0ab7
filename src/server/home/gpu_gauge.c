#include "server/home/gpu_gauge.h"

#include "base/duration.h"
#include "protocol/title_gpu.h"
#include "record/gpu/fdinfo.h"
#include "store/streams/rows_gpu.h"

#define SEARCH_PERIOD_NS (2 * SECOND_NS)

typedef struct Share {
    char *name;
    double percent;
} Share;

struct GpuGauge {
    pid_t pid;
    int64_t next_search_ns;
    GPtrArray *paths;
    Writer *writer; /* it has no file */
    Engines *engines;
    Usage *usage;
    GArray *shares; /* by the engine's id, less one */
};

static void share_clear(void *share)
{
    g_free(((Share *)share)->name);
}

static void take_chunk(const WrittenChunk *chunk, void *context)
{
    GArray *shares = context;
    for (size_t i = 0; chunk->kind == STREAM_GPU_ENGINES && i < chunk->row_count; i++) {
        const GpuEngineRow *engine = (const GpuEngineRow *)chunk->rows + i;
        Share share = {g_strdup_printf("%s, %s", engine->name, engine->device), 0};
        g_array_append_val(shares, share);
    }
    for (size_t i = 0; chunk->kind == STREAM_GPU_JOBS && i < chunk->row_count; i++) {
        const GpuJobRow *period = (const GpuJobRow *)chunk->rows + i;
        g_array_index(shares, Share, period->span.lane - 1).percent =
            100.0 * (double)period->busy_ns / (double)MAX(period->span.duration_ns, 1);
    }
}

GpuGauge *gpu_gauge_new(pid_t pid)
{
    GpuGauge *gauge = g_new(GpuGauge, 1);
    *gauge = (GpuGauge){.pid = pid,
                        .paths = g_ptr_array_new_with_free_func(g_free),
                        .writer = writer_new(-1),
                        .shares = g_array_new(false, false, sizeof(Share))};
    g_array_set_clear_func(gauge->shares, share_clear);
    writer_observe(gauge->writer, take_chunk, gauge->shares);
    gauge->engines = engines_new(gauge->writer, gpu_cards_read(DRM_CLASS_FOLDER));
    gauge->usage = usage_new(gauge->writer, gauge->engines, 0, GPU_WANTS_TIMING);
    return gauge;
}

void gpu_gauge_free(GpuGauge *gauge)
{
    usage_free(gauge->usage);
    engines_free(gauge->engines);
    writer_free(gauge->writer);
    g_array_unref(gauge->shares);
    g_ptr_array_unref(gauge->paths);
    g_free(gauge);
}

void gpu_gauge_read(GpuGauge *gauge, History *history, int64_t time_ns)
{
    if (time_ns >= gauge->next_search_ns) {
        fdinfo_find(gauge->paths, gauge->pid);
        gauge->next_search_ns = time_ns + SEARCH_PERIOD_NS;
    }
    fdinfo_read(gauge->paths, gauge->usage);
    writer_checkpoint(gauge->writer, NULL);
    for (guint i = 0; i < gauge->shares->len; i++) {
        Share *share = &g_array_index(gauge->shares, Share, i);
        history_add(history, &(HistoryReading){"gpu", share->name, "%", time_ns, 1, share->percent,
                                               share->percent});
        share->percent = 0;
    }
}
