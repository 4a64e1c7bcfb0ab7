#include "record/calls/hooks.h"

#include "base/error.h"
#include "builder/stacks.h"
#include "instrument/patch/inject.h"
#include "os/wine.h"
#include "record/frames/series.h"
#include "record/source.h"

/* Of the functions that were asked for by name and cannot be hooked, these many get a warning. */
#define WARNING_LIMIT 5

typedef struct HooksSource {
    Session *session;
    HooksAgent *agent;
    Process *process; /* these two, while the title's program has the probe */
    HooksReader *reader;
    int64_t left_ns;     /* when that program was left; or 0 */
    GHashTable *skipped; /* each HookFunction that has been stored as such */
    GHashTable *arenas;  /* the addresses of those that the reader knows */
    int warning_count;
    bool has_entered;
} HooksSource;

bool hooks_check_title(const HooksAgent *agent, Injector *injector, GError **error)
{
    const RecordOptions *options = agent->options;
    if (options->command ? wine_runs_command(options->command) : wine_runs_process(options->pid))
        return error_set(
            error,
            "cannot hook or trace a title under Wine: hooks follow neither the calling convention nor the exceptions of Windows code; take a timing capture, whose samples name its functions");
    if (options->title_name)
        return true;
    if (!options->command)
        return injector_survey(injector, options->pid, error);
    return inject_check_program(options->command[0], error) &&
           selection_check_program(agent->selection, options->command[0], error);
}

static bool prepare(const Session *session, GError **error)
{
    HooksAgent *agent = hooks_counters_check(session->options, error)
                            ? hooks_agent_new(session->options, error)
                            : NULL;
    if (agent)
        injector_add_agent(session->injector, &agent->agent);
    return agent && hooks_check_title(agent, session->injector, error);
}

static FunctionPlace place_of(const Hook *hook)
{
    return (FunctionPlace){hook->binary, hook->function->range.start, hook->other_address,
                           hook->function->symbol};
}

static bool describe(void *context, uint32_t number, HookFacts *facts)
{
    HooksSource *source = context;
    Hook hook;
    if (!hooks_agent_find(source->agent, number, &hook))
        return false;
    FunctionPlace place = place_of(&hook);
    Builder *builder = source->session->builder;
    g_autofree char *twin =
        hook.asked_symbol ? stacks_prefer_symbol(builder->stacks, &place, hook.asked_symbol) : NULL;
    facts->function_id = stacks_store_function(builder->stacks, &place, &facts->name);
    if (twin && source->warning_count++ < WARNING_LIMIT)
        builder_warn(builder,
                     "%s was folded with the identical %s, whose calls count as its own; to tell "
                     "them apart, link without --icf.",
                     facts->name, twin);
    facts->uses = (hook.roles & ~(ROLE_BRACKET | ROLE_FRAME) ? HOOK_CALLS : 0) |
                  (hook.roles & ROLE_FRAME ? HOOK_FRAME : 0) |
                  (hook.roles & ROLE_BRACKET ? HOOK_BRACKET : 0) |
                  (hook.roles & ROLE_TRIGGER ? HOOK_TRIGGER : 0);
    return true;
}

static void store_refusal(HooksSource *source, const Detour *detour)
{
    Session *session = source->session;
    Hook hook;
    if (!hooks_agent_find(source->agent, detour_hook_number(detour), &hook) ||
        !g_hash_table_add(source->skipped, (void *)hook.function))
        return;
    FunctionPlace place = place_of(&hook);
    stacks_store_skipped(session->builder->stacks, &place, detour->refusal);
    if (hook.roles == ROLE_COUNTED || source->warning_count++ >= WARNING_LIMIT)
        return;
    const char *name;
    stacks_store_function(session->builder->stacks, &place, &name);
    builder_warn(session->builder, "%s is not hooked, since %s; name its caller instead", name,
                 detour->refusal);
}

static void add_function(HooksSource *source, const DetourSet *set, const Detour *detour,
                         int64_t time_ns)
{
    Hook hook;
    if (!hooks_agent_find(source->agent, detour_hook_number(detour), &hook))
        return;
    AddressRange range = hook.function->range;
    uint64_t bias = set->library.bias;
    hooks_reader_add_function(source->reader, (AddressRange){bias + range.start, bias + range.end},
                              detour_hook_number(detour), time_ns);
}

static void take_detours(HooksSource *source, DetourSet *set, int64_t time_ns)
{
    /* A library that is loaded again and again has the same arena each time. */
    bool is_new = g_hash_table_add(source->arenas, GSIZE_TO_POINTER(set->arena.address));
    for (guint i = 0; is_new && source->reader && i < set->spans->len; i++) {
        const CodeSpan *span = &g_array_index(set->spans, CodeSpan, i);
        hooks_reader_add_code(source->reader, span->address, span->size_bytes,
                              span->original_address);
    }
    g_free(g_array_steal(set->spans, NULL)); /* 100 bytes for each function */
    FOR_EACH (const Detour, detour, set->detours) {
        if (detour->refusal)
            store_refusal(source, detour);
        else if (is_new && source->reader)
            add_function(source, set, detour, time_ns);
    }
    detour_set_unref(set);
}

static void take_early_calls(HooksSource *source, const HooksMessage *message)
{
    if (source->reader)
        hooks_reader_add_early_calls(source->reader, message->early_calls, message->time_ns);
    g_array_unref(message->early_calls);
}

static void begin_program(HooksSource *source, const HooksMessage *message)
{
    Session *session = source->session;
    source->has_entered = true;
    g_hash_table_remove_all(source->arenas);
    source->process = registry_claim_process(session, message->pid, message->time_ns);
    if (source->process)
        source->reader =
            hooks_reader_new(session, source->process, message->memory, describe, source);
    else
        hooks_memory_free(message->memory);
}

static void end_program(HooksSource *source, int64_t limit_ns)
{
    int64_t end_ns = MIN(source->left_ns, limit_ns);
    source->left_ns = 0;
    if (!source->reader)
        return;
    int64_t exit_ns = source->process->row.end_ns;
    hooks_reader_finish(g_steal_pointer(&source->reader), exit_ns ? MIN(exit_ns, end_ns) : end_ns);
    process_unref(g_steal_pointer(&source->process));
}

/* Stops at the end of a program. Returns whether it came to one. */
static bool read_messages(HooksSource *source)
{
    while (!source->left_ns) {
        g_autofree HooksMessage *message = message_queue_pop(source->agent->messages, 0);
        if (!message)
            return false;
        if (message->memory)
            begin_program(source, message);
        else if (message->detours)
            take_detours(source, message->detours, message->time_ns);
        else if (message->early_calls)
            take_early_calls(source, message);
        else
            source->left_ns = message->time_ns;
    }
    return true;
}

/* Learns of new hooks, before the stacks that pass through them are unwound. */
static void look_ahead(void *state)
{
    read_messages(state);
}

static bool drain(void *state, int64_t watermark_ns)
{
    HooksSource *source = state;
    while (read_messages(source) && source->left_ns <= watermark_ns)
        end_program(source, watermark_ns);
    return source->reader && hooks_reader_drain(source->reader, watermark_ns);
}

static void stop(void *state, int64_t end_ns)
{
    HooksSource *source = state;
    while (read_messages(source))
        end_program(source, end_ns);
    if (source->has_entered)
        selection_warn_unmatched(source->agent->selection);
    const char *frame_function = source->session->options->frame_function;
    int64_t call_count = frames_report_count(source->session->frames, SITE_FUNCTION);
    if (source->has_entered && frame_function && call_count < 2)
        builder_warn(source->session->builder,
                     "--frame: \"%s\" was %s, so it gave no whole frame; name a function that "
                     "each frame calls once.",
                     frame_function, call_count ? "called only once" : "never called");
    g_hash_table_unref(source->skipped);
    g_hash_table_unref(source->arenas);
}

static bool start(void *state, Session *session, GError **error G_GNUC_UNUSED)
{
    Agent *agent = injector_find_agent(session->injector, PROBE_LIBRARY_NAME);
    HooksSource *source = state;
    *source = (HooksSource){.session = session,
                            .agent = (HooksAgent *)agent,
                            .skipped = g_hash_table_new(NULL, NULL),
                            .arenas = g_hash_table_new(NULL, NULL)};
    return true;
}

static bool is_wanted(const Session *session)
{
    return session->options->type != CAPTURE_INSTRUCTIONS && hooks_functions(session->options);
}

const Source hooks_source = {.state_bytes = sizeof(HooksSource),
                             .is_wanted = is_wanted,
                             .prepare = prepare,
                             .look_ahead = look_ahead,
                             .start = start,
                             .drain = drain,
                             .stop = stop};
