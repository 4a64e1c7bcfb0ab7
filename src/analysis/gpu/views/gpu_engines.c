/* Each process's use of each hardware engine of the GPUs, as the kernel's driver reports it. */
#include "analysis/gpu/gpu.h"
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"engine", "Engine", COLUMN_TEXT, COLUMN_SHOWN},
    {"device", "Device", COLUMN_TEXT, COLUMN_SHOWN},
    {"process", "Process", COLUMN_TEXT, COLUMN_SHOWN},
    {"jobs", "Jobs", COLUMN_COUNT, COLUMN_SHOWN},
    {"busy", "Busy", COLUMN_DURATION, COLUMN_SHOWN},
    {"busy_percent", "Busy %", COLUMN_PERCENT, COLUMN_SHOWN},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
};

typedef struct Use {
    int64_t engine_id;
    int64_t process_id;
    int64_t count;
    double busy_ns;
} Use;

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GArray) uses = g_array_new(FALSE, TRUE, sizeof(Use));
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_GPU_JOBS);
    for (const GpuJobRow *job; !filter_cancelled(filter) && (job = scan_next(scan));) {
        Use *use = id_map_element(places, uses, id_key(job->span.lane, job->process_id));
        double share =
            (double)filter_overlap_ns(filter, &job->span) / MAX(job->span.duration_ns, 1);
        *use = (Use){job->span.lane, job->process_id, use->count + 1,
                     use->busy_ns + share * CLAMP(job->busy_ns, 0, job->span.duration_ns)};
    }
    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < uses->len; i++) {
        const Use *use = &g_array_index(uses, Use, i);
        const GpuEngineRow *engine = capture_gpu_engine(filter->capture, use->engine_id);
        TABLE_ADD(table, cell_text(engine->name), cell_text(engine->device),
                  cell_text(label_process(filter, use->process_id)),
                  cell_if(!engine->is_polled, cell_integer(use->count)),
                  cell_integer((int64_t)MIN(use->busy_ns + 0.5, (double)TIME_LIMIT_NS)),
                  cell_percent(use->busy_ns, filter_length_ns(filter)), cell_id(use->process_id));
    }
    table_sort(table, "-busy", error);
    return view_explain_absence(filter, STREAM_GPU_JOBS, table);
}

const View gpu_engines_view = {
    .name = "gpu-engines", .summary = "Each process's use of the GPUs' engines", .run = run};
