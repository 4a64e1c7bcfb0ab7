/* The binaries of the visible processes, with their samples and the state of their symbols. */
#include "analysis/query/label.h"
#include "analysis/query/view.h"
#include "analysis/stacks/stack_counts.h"

static const Column columns[] = {
    {"module", "Module", COLUMN_TEXT, COLUMN_SHOWN},
    {"exclusive", "Samples", COLUMN_COUNT, COLUMN_SHOWN},
    {"exclusive_percent", "Samples %", COLUMN_PERCENT, COLUMN_SHOWN},
    {"inclusive", "On the stack", COLUMN_COUNT, COLUMN_SHOWN},
    {"has_symbols", "Symbols", COLUMN_FLAG, COLUMN_SHOWN},
    {"has_lines", "Lines", COLUMN_FLAG, COLUMN_SHOWN},
    {"path", "Path", COLUMN_TEXT, COLUMN_SHOWN},
    {"build_id", "Build id", COLUMN_TEXT, COLUMN_EXTRA},
    {"problem", "Problem", COLUMN_TEXT, COLUMN_EXTRA},
    {"module_id", "Module id", COLUMN_ID, COLUMN_LINK},
};

static Table *run(const Filter *filter, GError **error)
{
    Capture *capture = filter->capture;
    g_autoptr(GArray) mapped = id_set_new();
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_MAPPINGS); id++) {
        const MappingRow *mapping = capture_get(capture, STREAM_MAPPINGS, id);
        if (filter_has_process(filter, mapping->process_id))
            id_set_add(mapped, mapping->module_id);
    }
    Selection selection = filter_selection(filter, STREAM_SAMPLES);
    g_autoptr(GArray) counts = stack_counts_new(filter, &selection, GROUP_BY_NOTHING, NULL);
    g_autofree ModuleSamples *samples = stack_counts_by_module(capture, counts);
    int64_t sample_count = 0;
    for (guint i = 0; i < counts->len; i++)
        sample_count += g_array_index(counts, StackCount, i).weight;

    Table *table = TABLE_NEW(columns);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_MODULES); id++) {
        const ModuleRow *module = capture_module(capture, id);
        if (module->id && (id_set_has(mapped, id) || samples[id].inclusive))
            TABLE_ADD(table, cell_text(label_module(capture, id)),
                      cell_integer(samples[id].exclusive),
                      cell_percent(samples[id].exclusive, sample_count),
                      cell_integer(samples[id].inclusive), cell_integer(module->has_symbols != 0),
                      cell_integer(module->has_lines != 0), cell_text(module->path),
                      cell_text(module->build_id),
                      cell_if(*module->problem, cell_text(module->problem)), cell_integer(id));
    }
    table_sort(table, "-exclusive", error);
    return table;
}

const View modules_view = {
    .name = "modules", .summary = "Binaries, with their samples and symbols", .run = run};
