#include "record/calls/agent.h"

#include "base/duration.h"
#include "base/error.h"
#include "protocol/probe_memory.h"
#include "record/calls/early.h"
#include "record/calls/quiet.h"

#define RUNTIME_LIBRARY_NAME "libtickscope.so"

/* A detour's argument is the two fields of a ProbeHook. */
#define ROLE_SHIFT 32
G_STATIC_ASSERT(offsetof(ProbeHook, role) == offsetof(ProbeHook, number) + sizeof(uint32_t));

typedef struct Watched {
    const char *name;
    ProbeRole role;
} Watched;

/* glibc's _longjmp and siglongjmp are other names of longjmp. */
static const Watched watched_in_libc[] = {
    {"longjmp", PROBE_ROLE_LONGJMP},         {"__longjmp_chk", PROBE_ROLE_LONGJMP},
    {"swapcontext", PROBE_ROLE_SWAPCONTEXT}, {"setcontext", PROBE_ROLE_SETCONTEXT},
    {"sigaltstack", PROBE_ROLE_SIGALTSTACK}, {"prctl", PROBE_ROLE_PRCTL},
    {"syscall", PROBE_ROLE_SYSCALL},         {0}};

/* In libc, or before glibc 2.34 in libdl. They pick a search path and a scope by their caller. */
static const Watched watched_loaders[] = {
    {"dlopen", PROBE_ROLE_SEES_CALLER},          {"dlmopen", PROBE_ROLE_SEES_CALLER},
    {"dlsym", PROBE_ROLE_SEES_CALLER},           {"dlvsym", PROBE_ROLE_SEES_CALLER},
    {"dl_iterate_phdr", PROBE_ROLE_SEES_CALLER}, {0}};

static const Watched watched_in_runtime[] = {{"tickscope_begin_capture", PROBE_ROLE_BEGIN_CAPTURE},
                                             {"tickscope_end_capture", PROBE_ROLE_END_CAPTURE},
                                             {"tickscope_capture_state", PROBE_ROLE_CAPTURE_STATE},
                                             {0}};

/* A module keeps its numbers when it is loaded again, so that its arena can be used again too. */
typedef struct Numbered {
    guint first;
    guint count;
} Numbered;

static void tell(HooksAgent *agent, HooksMessage message)
{
    message_queue_push(agent->messages, &message, sizeof message, 0);
}

/* An instruction trace has a stub of its own, which replaces no return address. */
static bool is_timed(const HooksAgent *agent)
{
    return agent->options->type != CAPTURE_INSTRUCTIONS;
}

static bool survey(Agent *base, ProcessImage *process_image, GError **error)
{
    HooksAgent *agent = (HooksAgent *)base;
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    FOR_EACH_POINTER (const Library, library, process_image->target->libraries) {
        if (!library_is_agent(library))
            g_ptr_array_add(modules, process_image_module(process_image, library));
    }
    g_hash_table_remove_all(agent->numbered);
    if (!selection_resolve(agent->selection, modules, error))
        return false;

    /* Choosing decodes the modules, which is the slow part. */
    const char *refusal = NULL;
    bool has_trigger = false;
    for (guint i = 0; i < modules->len; i++) {
        g_autoptr(GArray) choices = selection_choose(agent->selection, modules->pdata[i]);
        FOR_EACH (const HookChoice, choice, choices) {
            if (choice->roles & ROLE_TRIGGER && !(refusal = choice->function->skip_reason))
                has_trigger = true;
        }
    }
    for (guint i = 0; i < modules->len; i++) {
        if (is_timed(agent) && selection_watches(agent->selection, modules->pdata[i]))
            hook_module_functions(modules->pdata[i]);
    }
    return has_trigger || !refusal ||
           error_set(error, "--function: \"%s\" cannot be hooked, since %s; name its caller",
                     agent->options->function, refusal);
}

typedef struct ProbeLine {
    Remote *remote;
    const Library *library;
} ProbeLine;

static bool call_probe(void *context, const char *symbol, const uint64_t arguments[2],
                       int64_t *result, GError **error)
{
    const ProbeLine *line = context;
    pid_t pid = line->remote->target->pid;
    uint64_t function = library_export(line->library, symbol).start;
    if (!function)
        return error_set(error, "cannot hook %d: it has %s of another version; restart it", pid,
                         line->library->file.path);
    *result = remote_call(line->remote, function, ARGUMENTS(arguments[0], arguments[1]));
    return !line->remote->is_lost ||
           error_set(error, "cannot hook %d: a call of %s in it did not return; try again", pid,
                     symbol);
}

static bool enter(Agent *base, Remote *remote, const Library *own, GError **error)
{
    HooksAgent *agent = (HooksAgent *)base;
    pid_t pid = remote->target->pid;
    HooksMemory *memory = hooks_memory_new(agent->options, pid, remote->tracee->tid, call_probe,
                                           &(ProbeLine){remote, own}, error);
    if (memory)
        tell(agent, (HooksMessage){.memory = memory, .pid = pid, .time_ns = clock_now_ns()});
    const RecordOptions *options = agent->options;
    agent->wants_early_calls = options->type != CAPTURE_INSTRUCTIONS &&
                               (!options->command || options->delay_ns || options->title_name);
    agent->sandbox_level = hooks_sandbox_level(remote->tracee->tid);
    agent->stub_address = library_export(own, PROBE_STUB_SYMBOL).start;
    return memory;
}

static const Numbered *number_hooks(HooksAgent *agent, HookModule *module)
{
    Numbered *numbered = g_hash_table_lookup(agent->numbered, module);
    if (numbered)
        return numbered;
    g_autoptr(GArray) choices = selection_choose(agent->selection, module);
    numbered = g_memdup2(&(Numbered){agent->hooks->len, choices->len}, sizeof *numbered);
    g_hash_table_insert(agent->numbered, module, numbered);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agent->lock);
    FOR_EACH (const HookChoice, choice, choices) {
        Hook hook = {hook_module_binary(module), choice->function, choice->roles,
                     .head_number = choice->head ? numbered->first + choice->head : 0,
                     .asked_symbol = choice->asked_symbol};
        g_array_append_val(agent->hooks, hook);
    }
    for (guint i = numbered->first; i < agent->hooks->len; i++) {
        Hook *part = &g_array_index(agent->hooks, Hook, i);
        if (!part->head_number)
            continue;
        Hook *head = &g_array_index(agent->hooks, Hook, part->head_number - 1);
        part->other_address = head->function->range.start;
        head->other_address = part->function->range.start;
    }
    return numbered;
}

static void watch(DetourSet *set, const Watched *watched)
{
    for (; watched->name; watched++)
        detour_set_add_export(set, watched->name, (uint64_t)watched->role << ROLE_SHIFT);
}

/* A hooked function may tail-call any of these, by a pointer or from another module. */
static void watch_for_tail_calls(HooksAgent *agent, ProcessImage *process_image, DetourSet *set,
                                 const Library *library)
{
    if (library == target_libc(process_image->target) || library_is_named(library, "libdl.so"))
        watch(set, watched_loaders);
    HookModule *module = process_image_module(process_image, library);
    GArray *functions =
        selection_watches(agent->selection, module) ? hook_module_functions(module) : NULL;
    for (guint i = 0; functions && i < functions->len; i++) {
        const HookFunction *function = &g_array_index(functions, HookFunction, i);
        if (function->needs_watching)
            detour_set_add(set, function, (uint64_t)PROBE_ROLE_SEES_CALLER << ROLE_SHIFT)->refusal =
                NULL;
    }
}

static uint32_t find_hook(void *context, ProcessImage *process_image, const Library *library,
                          uint64_t address)
{
    HooksAgent *agent = context;
    if (library_is_agent(library))
        return 0;
    const Numbered *numbered = number_hooks(agent, process_image_module(process_image, library));
    const Hook *hooks = &g_array_index(agent->hooks, Hook, numbered->first);
    size_t end = PARTITION_POINT(i, numbered->count, hooks[i].function->range.start <= address);
    const HookFunction *function = end ? hooks[end - 1].function : NULL;
    bool is_hooked = function && range_holds(&function->range, address) && !function->skip_reason;
    return is_hooked && numbered->first + end < PROBE_HOOK_LIMIT ? numbered->first + end : 0;
}

static void report_detours(DetourSet *set, void *context)
{
    HooksAgent *agent = context;
    if (agent->early_calls)
        tell(agent, (HooksMessage){.early_calls = g_steal_pointer(&agent->early_calls),
                                   .time_ns = clock_now_ns()});
    tell(agent, (HooksMessage){.detours = g_atomic_rc_box_acquire(set), .time_ns = clock_now_ns()});
}

static void on_library(Agent *base, ProcessImage *process_image, const Library *library)
{
    HooksAgent *agent = (HooksAgent *)base;
    if (agent->wants_early_calls)
        agent->early_calls = early_calls_find(process_image, find_hook, agent);
    agent->wants_early_calls = false;
    DetourSet *set = detour_set_new(library, agent->stub_address);
    if (agent->options->type != CAPTURE_INSTRUCTIONS)
        set->handler_stride_bytes = PROBE_STUB_BYTES;
    set->report = report_detours;
    set->context = agent;
    if (library == target_libc(process_image->target) &&
        agent->options->type != CAPTURE_INSTRUCTIONS)
        watch(set, watched_in_libc);
    if (agent->options->on_begin_capture && library_is_named(library, RUNTIME_LIBRARY_NAME))
        watch(set, watched_in_runtime);

    const Numbered *numbered = number_hooks(agent, process_image_module(process_image, library));
    if (is_timed(agent))
        watch_for_tail_calls(agent, process_image, set, library);
    for (guint i = numbered->first; i < numbered->first + numbered->count; i++) {
        const Hook *hook = &g_array_index(agent->hooks, Hook, i);
        uint64_t role =
            is_timed(agent) && hook->head_number ? PROBE_PART_OF | hook->head_number : 0;
        Detour *detour = detour_set_add(set, hook->function, role << ROLE_SHIFT | (i + 1));
        if (i + 1 >= PROBE_HOOK_LIMIT)
            detour->refusal = "a capture has room for two million hooks, and they are taken";
    }
    process_image_add_detours(process_image, set);
}

static bool has_new_sandbox(const HooksAgent *agent, pid_t pid)
{
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (const pid_t, tid, tids) {
        if (hooks_sandbox_level(*tid) > agent->sandbox_level && !thread_has_exited(*tid))
            return true;
    }
    return false;
}

static bool call_after_unhooking(HooksAgent *agent, ProcessImage *process_image,
                                 const Library *probe, const char *symbol)
{
    Remote remote;
    if (has_new_sandbox(agent, process_image->target->pid) ||
        !process_image_borrow(process_image, &remote, NULL))
        return false;
    bool called =
        call_probe(&(ProbeLine){&remote, probe}, symbol, (uint64_t[2]){0}, &(int64_t){0}, NULL);
    remote_end(&remote);
    return called;
}

/* Counters are descriptors of the title's, and memory that has grown is too much to leave. */
static void on_unhooked(Agent *base, ProcessImage *process_image)
{
    HooksAgent *agent = (HooksAgent *)base;
    const Library *probe = target_library_named(process_image->target, base->library_name);
    bool has_grown = hooks_memory_has_grown(process_image->target->live_tid);
    if ((agent->options->counters || has_grown) &&
        call_after_unhooking(agent, process_image, probe, PROBE_STOP_SYMBOL) && has_grown &&
        threads_have_left(process_image, probe))
        call_after_unhooking(agent, process_image, probe, PROBE_UNMAP_SYMBOL);
}

static void on_gone(Agent *base, int64_t time_ns)
{
    HooksAgent *agent = (HooksAgent *)base;
    g_clear_pointer(&agent->early_calls, g_array_unref);
    FOR_EACH_ENTRY (module, numbered, agent->numbered)
        hook_module_release_pages(module);
    tell(agent, (HooksMessage){.has_left = true, .time_ns = time_ns});
}

static void free_agent(Agent *base)
{
    HooksAgent *agent = (HooksAgent *)base;
    selection_free(agent->selection);
    g_hash_table_unref(agent->numbered);
    message_queue_free(agent->messages);
    g_array_unref(agent->hooks);
    g_free(agent);
}

HooksAgent *hooks_agent_new(const RecordOptions *options, GError **error)
{
    HookRequest request = {
        .hooks_whole_modules =
            options->type == CAPTURE_SUMMARY || options->type == CAPTURE_CALLGRAPH,
        .saved_lists = options->saved_lists,
        .function = options->function,
        .frame_function = options->frame_function,
        .tracked = options->tracked,
        .brackets = options->brackets,
        .excluded = options->excluded,
        .modules = options->modules,
        .symbol_paths = options->symbol_paths,
    };
    FunctionSelection *selection = selection_new(&request, error);
    if (!selection)
        return NULL;
    HooksAgent *agent = g_new(HooksAgent, 1);
    *agent = (HooksAgent){
        .agent = {PROBE_LIBRARY_NAME, survey, enter, on_library, on_gone, free_agent,
                  .on_unhooked = on_unhooked},
        .options = options,
        .selection = selection,
        .numbered = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .messages = message_queue_new(g_free, -1),
        .hooks = g_array_new(FALSE, FALSE, sizeof(Hook)),
    };
    return agent;
}

bool hooks_agent_find(HooksAgent *agent, uint32_t number, Hook *hook)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agent->lock);
    if (!number || number > agent->hooks->len)
        return false;
    *hook = g_array_index(agent->hooks, Hook, number - 1);
    return true;
}
