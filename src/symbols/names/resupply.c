#include "symbols/names/resupply.h"

#include "arch/instruction.h"
#include "store/streams/rows_code.h"
#include "symbols/jit/code.h"
#include "symbols/jit/late_map.h"
#include "symbols/names/elf_names.h"
#include "symbols/names/name_store.h"
#include "symbols/pe/pe_names.h"

/* One module is read at a time. */
#define INFLATION_LIMIT_BYTES ((size_t)8 << 30)

#define FRAMES_BETWEEN_RESTS 256

typedef struct Resupply {
    Capture *capture;
    Writer *writer;
    NameStore *store;
    Symbolizer *symbolizer;
    char **symbol_paths;
    bool has_changed;
} Resupply;

/* How much is known of a frame. A frame never goes down this list. */
typedef enum Detail {
    DETAIL_NONE,
    DETAIL_OFFSET,
    DETAIL_NAME,
    DETAIL_LINE
} Detail;

static Detail detail_of(const char *name, bool has_file)
{
    if (has_file)
        return DETAIL_LINE;
    return !*name || g_str_equal(name, JIT_PATH) ? DETAIL_NONE
           : strstr(name, "+0x")                 ? DETAIL_OFFSET
                                                 : DETAIL_NAME;
}

static Detail stored_detail(Capture *capture, const FrameRow *frame)
{
    const LocationRow *location = capture_location(capture, frame->location_id);
    return detail_of(capture_function(capture, location->function_id)->name, location->file_id);
}

static size_t stored_place_count(Capture *capture, const FrameRow *frame)
{
    size_t count = 0;
    for (int64_t id = frame->location_id; id > 0; count++) {
        int64_t caller_id = capture_location(capture, id)->caller_id;
        id = caller_id < id ? caller_id : 0;
    }
    return count;
}

static bool is_improvement(Capture *capture, const FrameRow *frame, const GArray *places)
{
    const CodeLocation *innermost = &g_array_index(places, CodeLocation, 0);
    Detail found = detail_of(innermost->name, innermost->file != NULL);
    Detail stored = stored_detail(capture, frame);
    return found > stored || (found == stored && places->len > stored_place_count(capture, frame));
}

static int64_t improve_frames(Resupply *resupply, NameSource *source, const GPtrArray *frames)
{
    int64_t improved_count = 0;
    for (guint i = 0; i < frames->len; i++) {
        FrameRow frame = *(const FrameRow *)frames->pdata[i];
        CodeLocations places;
        code_locations_init(&places);
        source->describe(source, frame.address, &places);
        if (is_improvement(resupply->capture, &frame, places.items)) {
            frame.location_id =
                name_store_add(resupply->store, frame.module_id,
                               (const CodeLocation *)places.items->data, places.items->len);
            writer_add(resupply->writer, STREAM_FRAMES, &frame);
            improved_count++;
        }
        code_locations_destroy(&places);
        if (source->rest && i % FRAMES_BETWEEN_RESTS == 0)
            source->rest(source);
    }
    return improved_count;
}

/* SampledCodeRow.target_id, with the name of a called function as it is now known. */
static int64_t target_id(Resupply *resupply, NameSource *source, const SampledCodeRow *row)
{
    Instruction decoded;
    if (!instruction_decode(row->bytes->bytes, row->bytes->size_bytes, &decoded) ||
        decoded.flow != FLOW_CALL)
        return row->target_id;
    CodeLocations places;
    code_locations_init(&places);
    source->describe(source, row->address + decoded.size_bytes + decoded.immediate, &places);
    const CodeLocation *outermost =
        &g_array_index(places.items, CodeLocation, places.items->len - 1);
    int64_t id = outermost->is_offset
                     ? row->target_id
                     : name_store_add_function(resupply->store, row->module_id, outermost);
    code_locations_destroy(&places);
    return id;
}

static void improve_code(Resupply *resupply, NameSource *source, int64_t module_id)
{
    Capture *capture = resupply->capture;
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_SAMPLED_CODE); id++) {
        SampledCodeRow row = *(const SampledCodeRow *)capture_get(capture, STREAM_SAMPLED_CODE, id);
        if (row.module_id != module_id)
            continue;
        CodeLocations places;
        code_locations_init(&places);
        source->describe(source, row.address, &places);
        if (is_improvement(capture, &(FrameRow){.location_id = row.location_id}, places.items)) {
            row.location_id =
                name_store_add(resupply->store, module_id, (const CodeLocation *)places.items->data,
                               places.items->len);
            row.target_id = target_id(resupply, source, &row);
            writer_add(resupply->writer, STREAM_SAMPLED_CODE, &row);
        }
        code_locations_destroy(&places);
    }
}

static ResupplyOutcome improve_module(Resupply *resupply, const ModuleRow *module,
                                      const GPtrArray *frames)
{
    ResupplyOutcome outcome = {g_strdup(module->path), 0, NULL};
    bool is_generated = module->kind == MODULE_ANONYMOUS;
    if (!is_generated && !*module->build_id) {
        outcome.problem = g_strdup(
            "it has no build id, so no file can be known to match it; link it with -Wl,--build-id");
        return outcome;
    }
    g_autofree char *not_found = g_strdup_printf(
        "no %s has its build id, %s; name a folder that holds one with --symbol-path",
        module->kind == MODULE_UNREAD ? "binary" : "file", module->build_id);
    g_autoptr(Binary) binary = binary_new_unread(module->path, module->build_id, not_found);
    g_autoptr(NameSource) source =
        is_generated ? late_map_names_new(resupply->capture, module, resupply->symbol_paths)
        : module->kind == MODULE_PE
            ? pe_names_new(resupply->symbolizer, binary)
            : elf_names_new(resupply->symbolizer, binary,
                            module->kind == MODULE_UNREAD ? FILE_OFFSETS : LINK_ADDRESSES);
    outcome.improved_count = improve_frames(resupply, source, frames);
    if (outcome.improved_count)
        improve_code(resupply, source, module->id);
    const NameQuality *quality = &source->quality;
    outcome.problem = g_strdup(quality->problem);

    bool is_cured = *module->problem && !quality->problem;
    if (outcome.improved_count || is_cured) {
        ModuleRow row = *module;
        row.has_symbols |= quality->has_symbols;
        row.has_lines |= quality->has_lines;
        row.problem = quality->problem ? quality->problem : "";
        writer_add(resupply->writer, STREAM_MODULES, &row);
        resupply->has_changed = true;
    }
    return outcome;
}

static bool may_improve(Capture *capture, const ModuleRow *module, const FrameRow *frame)
{
    if (module->kind == MODULE_ANONYMOUS)
        return g_str_equal(module->path, JIT_PATH) && stored_detail(capture, frame) == DETAIL_NONE;
    /* A module without a problem has nameless frames if the recorder was killed. */
    return module->kind != MODULE_KERNEL && (*module->problem || !frame->location_id);
}

/* Returns the frames of each module, by its row. */
static GHashTable *group_frames(Capture *capture, GPtrArray *modules)
{
    GHashTable *groups = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_FRAMES); id++) {
        const FrameRow *frame = capture_find(capture, STREAM_FRAMES, id);
        const ModuleRow *module =
            frame ? capture_find(capture, STREAM_MODULES, frame->module_id) : NULL;
        if (!module || !may_improve(capture, module, frame))
            continue;
        GPtrArray *frames = g_hash_table_lookup(groups, module);
        if (!frames) {
            frames = g_ptr_array_new();
            g_hash_table_insert(groups, (void *)module, frames);
            g_ptr_array_add(modules, (void *)module);
        }
        g_ptr_array_add(frames, (void *)frame);
    }
    return groups;
}

static void clear_outcome(void *data)
{
    ResupplyOutcome *outcome = data;
    g_free(outcome->path);
    g_free(outcome->problem);
}

GArray *resupply_capture(const char *path, char **symbol_paths, GError **error)
{
    g_autoptr(Capture) capture = capture_open(path, error);
    g_autoptr(Writer) writer = capture ? writer_extend(path, error) : NULL;
    if (!writer)
        return NULL;
    g_autoptr(NameStore) store = name_store_new(writer);
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(symbol_paths, INFLATION_LIMIT_BYTES);
    name_store_learn(store, capture);
    Resupply resupply = {capture, writer, store, symbolizer, symbol_paths, false};

    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    g_autoptr(GHashTable) frames = group_frames(capture, modules);
    g_autoptr(GArray) outcomes = g_array_new(FALSE, FALSE, sizeof(ResupplyOutcome));
    g_array_set_clear_func(outcomes, clear_outcome);
    FOR_EACH_POINTER (const ModuleRow, module, modules) {
        ResupplyOutcome outcome =
            improve_module(&resupply, module, g_hash_table_lookup(frames, module));
        g_array_append_val(outcomes, outcome);
    }
    if (resupply.has_changed && !writer_close(writer, error))
        return NULL;
    return g_steal_pointer(&outcomes);
}
