#include "builder/stacks_jit.h"

#include "base/duration.h"
#include "symbols/jit/names.h"
#include "symbols/jit/runtimes.h"

#define FRAME_TABLE_BITS 18
#define UNNAMED_LIMIT 262144

void process_jit_note_file(ProcessJit *jit, const char *path)
{
    jit->runtimes |= jit_runtimes_of_binary(path);
    if (jit->is_in_tree)
        jit_launch_claim(&jit->builder->options.jit_launch, jit->pid, jit->runtimes & ~jit->claimed,
                         &jit->claimed);
    if (jit->dump_path || !path_is_jitdump(path))
        return;
    jit->dump_path = g_strdup(path);
    if (jit->code)
        jit_code_open_dump(jit->code, path);
}

/* With an `id` of 0, the frame is new. */
static int64_t store_named(ProcessJit *jit, int64_t id, const JitSymbol *symbol, uint64_t address)
{
    CodeLocations places;
    code_locations_init(&places);
    jit_symbol_describe(symbol, address, &places);
    const CodeLocation *place = &g_array_index(places.items, CodeLocation, 0);
    jit->has_lines |= place->line > 0;
    id = namer_store_frame(jit->namer, jit->module, id, address, place);
    namer_set_quality(jit->namer, jit->module, &(NameQuality){true, jit->has_lines, NULL});
    code_locations_destroy(&places);
    id_table_set(&jit->frames, symbol->serial, address, id);
    return id;
}

static gboolean name_if_known(void *key, void *value, void *context)
{
    ProcessJit *jit = context;
    const JitSymbol *symbol = jit_code_find(jit->code, GPOINTER_TO_SIZE(key));
    if (symbol)
        store_named(jit, (int64_t)GPOINTER_TO_SIZE(value), symbol, GPOINTER_TO_SIZE(key));
    return symbol != NULL;
}

static void store_quality(ProcessJit *jit)
{
    g_autofree char *problem = jit_code_problem(jit->code);
    namer_set_quality(jit->namer, jit->module,
                      &(NameQuality){jit_code_has_names(jit->code), jit->has_lines, problem});
}

static void start(ProcessJit *jit, AddressSpace *space)
{
    space->jit = jit->code = jit_code_new(jit->pid, jit->builder->start_ns);
    jit->unnamed = g_hash_table_new(NULL, NULL);
    id_table_init(&jit->frames, FRAME_TABLE_BITS);
    if (jit->dump_path)
        jit_code_open_dump(jit->code, jit->dump_path);
}

void process_jit_advance(ProcessJit *jit, AddressSpace *space, int64_t time_ns)
{
    jit->time_ns = time_ns;
    if (!jit->code && (jit->dump_path || jit->runtimes))
        start(jit, space);
    /* A function that has just got its name may have unwind rules too. */
    if (jit->code && jit_code_advance(jit->code, space, time_ns) &&
        g_hash_table_foreach_remove(jit->unnamed, name_if_known, jit))
        address_space_renew(space);
}

int64_t process_jit_frame_id(ProcessJit *jit, AddressSpace *space, uint64_t address)
{
    if (!jit->module) {
        if (!jit->code)
            start(jit, space);
        jit_code_advance(jit->code, space, jit->time_ns ? jit->time_ns : clock_now_ns());
        jit->module = namer_add_jit_module(jit->namer);
        store_quality(jit);
    }
    const JitSymbol *symbol = jit_code_find(jit->code, address);
    if (symbol) {
        int64_t id = id_table_get(&jit->frames, symbol->serial, address);
        return id ? id : store_named(jit, 0, symbol, address);
    }
    int64_t id =
        (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(jit->unnamed, GSIZE_TO_POINTER(address)));
    if (id)
        return id;
    if (g_hash_table_size(jit->unnamed) == UNNAMED_LIMIT)
        g_hash_table_remove_all(jit->unnamed);
    id = namer_store_frame(jit->namer, jit->module, 0, address,
                           &(CodeLocation){.name = JIT_PATH, .signature = JIT_PATH});
    g_hash_table_insert(jit->unnamed, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(id));
    return id;
}

static void say_what_to_set(const ProcessJit *jit)
{
    for (int id = 0; id < JIT_RUNTIME_COUNT; id++) {
        const JitRuntime *runtime = &jit_runtimes[id];
        if (!(jit->runtimes >> id & 1))
            continue;
        if (jit->is_in_tree && jit->builder->options.jit_launch.runtimes_asked >> id & 1) {
            builder_warn(jit->builder, "%s has not named its code; to take its switches, it %s.",
                         runtime->label, runtime->needs);
            continue;
        }
        g_autoptr(GString) cure = g_string_new(runtime->cure);
        g_autofree char *pid = g_strdup_printf("%d", jit->pid);
        g_string_replace(cure, "PID", pid, 0);
        builder_warn(jit->builder, "%s has not named its code; launch it with --jit %s, or %s.",
                     runtime->label, runtime->name, cure->str);
    }
}

void process_jit_finish(ProcessJit *jit, AddressSpace *space)
{
    if (jit->module) {
        jit_code_advance(jit->code, space, INT64_MAX);
        g_hash_table_foreach_remove(jit->unnamed, name_if_known, jit);
        store_quality(jit);
        if (jit->pid && !jit_code_has_names(jit->code))
            say_what_to_set(jit);
    }
    const JitLaunch *launch = &jit->builder->options.jit_launch;
    if (jit->is_in_tree && jit->code)
        jit_code_remove_files(jit->code, launch, jit->claimed);
    else if (jit->is_in_tree)
        jit_launch_remove_files(launch, -1, jit->pid, jit->claimed);
    if (jit->code) {
        space->jit = NULL;
        jit_code_free(jit->code);
        g_hash_table_unref(jit->unnamed);
        id_table_destroy(&jit->frames);
    }
    g_free(jit->dump_path);
    *jit = (ProcessJit){jit->builder, jit->namer, jit->pid, .is_in_tree = jit->is_in_tree};
}
