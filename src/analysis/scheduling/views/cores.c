/* How busy each core was, with the visible processes and with all that were recorded. */
#include "analysis/query/tally.h"
#include "analysis/query/view.h"
#include "analysis/scheduling/core_class.h"

static const Column columns[] = {
    {"cpu", "Core", COLUMN_ID, COLUMN_SHOWN},
    {"running", "Visible processes", COLUMN_DURATION, COLUMN_SHOWN},
    {"running_percent", "Of the core", COLUMN_PERCENT, COLUMN_SHOWN},
    {"busy", "All recorded", COLUMN_DURATION, COLUMN_SHOWN},
    {"busy_percent", "Of the core", COLUMN_PERCENT, COLUMN_SHOWN},
    {"runs", "Runs", COLUMN_COUNT, COLUMN_SHOWN},
    {"class", "Class", COLUMN_TEXT, COLUMN_SHOWN},
};

/* Bounds the table, since a damaged capture may claim any number of cores. */
#define CORE_LIMIT 8192

typedef struct Core {
    int64_t visible_ns;
    int64_t busy_ns;
    int64_t run_count;
} Core;

typedef struct Cores {
    const Filter *filter;
    Core *all;
    int64_t count;
} Cores;

static void add_runs(const void *row, int64_t count, int64_t busy_ns, void *context)
{
    Cores *cores = context;
    const CoreRunRow *run = row;
    if (run->span.lane < 0 || run->span.lane >= CORE_LIMIT)
        return;
    Core *core = &cores->all[run->span.lane];
    core->busy_ns = sum_of(core->busy_ns, busy_ns);
    core->run_count = sum_of(core->run_count, count);
    if (filter_has_process(cores->filter, run->process_id))
        core->visible_ns = sum_of(core->visible_ns, busy_ns);
    cores->count = MAX(cores->count, run->span.lane + 1);
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    g_autofree Core *all = g_new0(Core, CORE_LIMIT);
    Cores cores = {filter, all, 0};
    tally_rows(filter, STREAM_CORE_RUNS, add_runs, &cores);
    const char *cpu_count = capture_metadata(filter->capture, "cpu_count");
    int64_t idle_too = 0;
    if (cpu_count && cores.count > 0)
        g_ascii_string_to_signed(cpu_count, 10, 0, CORE_LIMIT, &idle_too, NULL);

    Table *table = TABLE_NEW(columns);
    int64_t length_ns = filter_length_ns(filter);
    for (int64_t cpu = 0; cpu < MAX(cores.count, idle_too); cpu++)
        TABLE_ADD(table, cell_integer(cpu), cell_integer(all[cpu].visible_ns),
                  cell_percent(all[cpu].visible_ns, length_ns), cell_integer(all[cpu].busy_ns),
                  cell_percent(all[cpu].busy_ns, length_ns), cell_integer(all[cpu].run_count),
                  cell_text(core_class_of(filter->capture, cpu)));
    return view_explain_absence(filter, STREAM_CORE_RUNS, table);
}

const View cores_view = {.name = "cores", .summary = "How busy each core was", .run = run};
