/* The binaries of the visible processes, with their samples and the state of their symbols. */
#include "analysis/query/label.h"
#include "analysis/query/view.h"
#include "analysis/stacks/sources.h"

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

typedef struct ModuleSamples {
    int64_t inclusive;
    int64_t exclusive;
    int64_t last_stack_id; /* so that a stack counts once */
} ModuleSamples;

/* Fills `modules`, by module id, and returns the number of all samples. */
static int64_t count_samples(const Filter *filter, ModuleSamples *modules)
{
    g_autoptr(GArray) stacks = sampled_stacks(filter, NULL);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    int64_t total = 0;
    for (guint i = 0; i < stacks->len; i++) {
        const WeightedStack *stack = &g_array_index(stacks, WeightedStack, i);
        int64_t count = stack->weights[COUNT_WEIGHT];
        total += count;
        capture_expand_stack(filter->capture, stack->stack_id, entries);
        for (guint depth = 0; depth < entries->len; depth++) {
            const FrameRow *frame = g_array_index(entries, StackEntry, depth).frame;
            ModuleSamples *module = &modules[capture_module(filter->capture, frame->module_id)->id];
            module->exclusive += depth == 0 ? count : 0;
            module->inclusive += module->last_stack_id == stack->stack_id ? 0 : count;
            module->last_stack_id = stack->stack_id;
        }
    }
    return total;
}

static Table *run(const Filter *filter, GError **error)
{
    Capture *capture = filter->capture;
    g_autoptr(GArray) mapped = id_set_new();
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_MAPPINGS); id++) {
        const MappingRow *mapping = capture_get(capture, STREAM_MAPPINGS, id);
        if (filter_has_process(filter, mapping->process_id))
            id_set_add(mapped, mapping->module_id);
    }
    g_autofree ModuleSamples *samples =
        g_new0(ModuleSamples, capture_last_id(capture, STREAM_MODULES) + 1);
    int64_t sample_count = count_samples(filter, samples);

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
