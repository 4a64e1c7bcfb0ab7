#include "builder/stacks_scripts.h"

#include "arch/scripts.h"
#include "symbols/binary/id_table.h"
#include "symbols/scripts/runtime.h"

#define FRAME_TABLE_BITS 18
#define FUNCTION_LIMIT 32768
#define ENTRY_LIMIT (SCRIPT_COPY_LIMIT_BYTES / sizeof(struct ScriptEntry))

/* The script frames that one native frame runs. */
typedef struct Group {
    uint64_t anchor;
    const ScriptRuntime *runtime;
    size_t first, count; /* in `frame_ids` */
    size_t native_index; /* the group is called by this native frame */
} Group;

struct Scripts {
    Builder *builder;
    Namer *namer;
    GHashTable *interpreters; /* by Binary */
    GHashTable *functions;    /* by key */
    GHashTable *modules;      /* by language */
    IdTable frames;           /* by key and position */
    bool has_said_unavailable;

    /* Of the current stack, innermost first. */
    Group groups[ENTRY_LIMIT];
    size_t group_count, frame_count;
    int64_t frame_ids[ENTRY_LIMIT];
    uint64_t frame_ends[UNWIND_DEPTH_LIMIT];
    CallStack other;
};

Scripts *scripts_new(Builder *builder, Namer *namer)
{
    Scripts *scripts = g_new0(Scripts, 1);
    scripts->builder = builder;
    scripts->namer = namer;
    scripts->interpreters =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)interpreters_free);
    scripts->functions =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)script_function_free);
    scripts->modules = g_hash_table_new(g_str_hash, g_str_equal);
    id_table_init(&scripts->frames, FRAME_TABLE_BITS);
    return scripts;
}

void scripts_free(Scripts *scripts)
{
    g_hash_table_unref(scripts->interpreters);
    g_hash_table_unref(scripts->functions);
    g_hash_table_unref(scripts->modules);
    id_table_destroy(&scripts->frames);
    g_free(scripts);
}

static void tell_kernel(Scripts *scripts, const ProcessScripts *process)
{
    struct ScriptControl *control = scripts->builder->script_control;
    __u64 word = (__u64)process->pid << 32 | process->runtimes;
    if (control && control->processes[process->pid % SCRIPT_PROCESS_COUNT] != word)
        control->processes[process->pid % SCRIPT_PROCESS_COUNT] = word;
}

void scripts_note_binary(Scripts *scripts, ProcessScripts *process, pid_t pid, const Binary *binary)
{
    if (!pid)
        return;
    Interpreters *found = g_hash_table_lookup(scripts->interpreters, binary);
    if (!found) {
        found = interpreters_find(binary);
        g_hash_table_insert(scripts->interpreters, (void *)binary, found);
    }
    if (found->unknown)
        builder_warn(
            scripts->builder,
            "Stacks in %s have native frames only; script frames need CPython 3.11 to 3.13, LuaJIT 2.1, or Lua 5.1 or 5.4 compiled as C.",
            found->unknown);
    if (!found->runtimes)
        return;
    process->pid = pid;
    process->runtimes |= found->runtimes;
    tell_kernel(scripts, process);
    if (!process->sources)
        process->sources = script_sources_new(pid);
}

void scripts_forget(Scripts *scripts, ProcessScripts *process)
{
    struct ScriptControl *control = scripts->builder->script_control;
    if (control &&
        control->processes[process->pid % SCRIPT_PROCESS_COUNT] >> 32 == (__u64)process->pid)
        control->processes[process->pid % SCRIPT_PROCESS_COUNT] = 0;
    process_scripts_clear(process);
}

void process_scripts_clear(ProcessScripts *process)
{
    g_clear_pointer(&process->sources, script_sources_free);
    *process = (ProcessScripts){0};
}

static void learn_function(Scripts *scripts, ProcessScripts *process,
                           const struct ScriptEntry *entry)
{
    ScriptFunction *function =
        script_function_new(script_runtimes[entry->runtime], entry->key,
                            (const uint8_t *)(entry + 1), entry->function_bytes, process->sources);
    if (g_hash_table_size(scripts->functions) == FUNCTION_LIMIT) {
        g_hash_table_remove_all(scripts->functions);
        memset(scripts->builder->script_control->sent_keys, 0,
               sizeof scripts->builder->script_control->sent_keys);
    }
    if (function)
        g_hash_table_insert(scripts->functions, GSIZE_TO_POINTER(entry->key), function);
}

/* Returns 0 if the function has not arrived. */
static int64_t frame_id_of(Scripts *scripts, const struct ScriptEntry *entry)
{
    int64_t id = id_table_get(&scripts->frames, entry->key, entry->position);
    if (id)
        return id;
    const ScriptFunction *function =
        g_hash_table_lookup(scripts->functions, GSIZE_TO_POINTER(entry->key));
    if (!function) {
        scripts->builder->script_control->sent_keys[entry->key % SCRIPT_KEY_COUNT] = 0;
        return 0;
    }
    const char *language = function->runtime->language;
    Module *module = g_hash_table_lookup(scripts->modules, language);
    if (!module) {
        module = namer_add_script_module(scripts->namer, language);
        g_hash_table_insert(scripts->modules, (void *)language, module);
    }
    int64_t line = function->runtime->line(function, entry->position);
    CodeLocation place = {.name = function->name,
                          .signature = function->name,
                          .function_file = function->file,
                          .function_line = MAX(function->header.first_line, 0),
                          .file = function->file,
                          .line = MAX(line, 0)};
    id = namer_place_frame_id(scripts->namer, module, &place);
    id_table_set(&scripts->frames, entry->key, entry->position, id);
    return id;
}

/* Fills the groups, up to the first frame that is not known. Returns false if there is one. */
static bool read_groups(Scripts *scripts, ProcessScripts *process, const ScriptCopy *frames)
{
    bool is_whole = true;
    size_t first = 0;
    scripts->group_count = scripts->frame_count = 0;
    size_t size_bytes = MIN(frames->size_bytes, SCRIPT_COPY_LIMIT_BYTES);
    for (size_t at = 0; at + sizeof(struct ScriptEntry) <= size_bytes;) {
        const struct ScriptEntry *entry = (const void *)(frames->entries + at);
        at += sizeof *entry + entry->function_bytes;
        if (at > size_bytes || at % 8 || entry->runtime >= SCRIPT_RUNTIME_COUNT)
            return false;
        if (!entry->key) {
            if (scripts->frame_count > first)
                scripts->groups[scripts->group_count++] =
                    (Group){entry->anchor, script_runtimes[entry->runtime], first,
                            scripts->frame_count - first, 0};
            first = scripts->frame_count;
            continue;
        }
        if (entry->function_bytes)
            learn_function(scripts, process, entry);
        int64_t id = frame_id_of(scripts, entry);
        is_whole &= id != 0;
        if (is_whole)
            scripts->frame_ids[scripts->frame_count++] = id;
    }
    if (scripts->frame_count > first)
        scripts->groups[scripts->group_count++] =
            (Group){0, NULL, first, scripts->frame_count - first, 0};
    return is_whole;
}

/* The mapping of the code that a native frame runs, and the link-time address there. */
static const Binary *binary_of_frame(const StackCopy *copy, const CallStack *stack, size_t index,
                                     uint64_t *address)
{
    uint64_t pc = copy->registers[REGISTER_PC];
    if (index && !memory_copy_read(&copy->stack, stack->frame_ends[index - 1] - WORD_BYTES, &pc))
        return NULL;
    const Mapping *mapping = address_space_find(copy->space, pc);
    if (!mapping || !mapping->binary)
        return NULL;
    *address = mapping_link_address(mapping, pc);
    return mapping->binary;
}

/* A trace has no unwind rules, and those of the interpreter do not fit its subroutines. Both run in
 * the native frame at `anchor`, so unwinding goes on from the registers that it has saved. */
static bool unwind_past_trace(Scripts *scripts, uint64_t anchor, Unwinder *unwinder,
                              const StackCopy *copy, CallStack *stack, bool complete)
{
    uint64_t end = anchor + sizeof(struct LuajitNativeFrame), address;
    size_t last = 0;
    while (last + 1 < stack->depth && stack->frame_ends[last] <= anchor &&
           binary_of_frame(copy, stack, last, &address))
        last++;
    if (!stack->depth ||
        (stack->frame_ends[last] == end && binary_of_frame(copy, stack, last, &address)))
        return complete;

    static const Register saved[] = LUAJIT_SAVED_REGISTERS;
    uint64_t registers[REGISTER_COUNT] = {[REGISTER_STACK] = end};
    for (size_t i = 0; i < G_N_ELEMENTS(saved); i++)
        memory_copy_read(&copy->stack,
                         anchor + offsetof(struct LuajitNativeFrame, saved) + i * WORD_BYTES,
                         &registers[saved[i]]);
    if (!memory_copy_read(&copy->stack, end - WORD_BYTES, &registers[REGISTER_PC])) {
        stack->depth = last + 1;
        stack->ran_out = true;
        return false;
    }
    registers[REGISTER_PC]--; /* into the call */
    StackCopy outer = *copy;
    outer.registers = registers;
    CallStack *callers = &scripts->other;
    g_autofree uint64_t *ends = callers->frame_ends = g_new(uint64_t, UNWIND_DEPTH_LIMIT);
    complete = unwinder_walk(unwinder, &outer, callers);
    size_t count = MIN(callers->depth, UNWIND_DEPTH_LIMIT - last - 1);
    stack->frame_ends[last] = end;
    memcpy(stack->frame_ids + last + 1, callers->frame_ids, count * sizeof *callers->frame_ids);
    memcpy(stack->frame_ends + last + 1, ends, count * sizeof *ends);
    stack->depth = last + 1 + count;
    stack->ran_out = callers->ran_out;
    stack->top = callers->top;
    return complete && count == callers->depth;
}

static bool is_evaluator(Scripts *scripts, const StackCopy *copy, const CallStack *stack,
                         size_t index)
{
    uint64_t address = 0;
    const Interpreters *found =
        g_hash_table_lookup(scripts->interpreters, binary_of_frame(copy, stack, index, &address));
    return found && address >= found->evaluator.start && address < found->evaluator.end;
}

/* The depth if the anchor lies in no frame. */
static size_t frame_at(const StackCopy *copy, const CallStack *stack, uint64_t anchor)
{
    size_t index = anchor >= copy->registers[REGISTER_STACK] ? 0 : stack->depth;
    while (index < stack->depth && stack->frame_ends[index] <= anchor)
        index++;
    return index;
}

/* Pairs groups with calls of the evaluator, from the outside in, since the innermost of either may
 * be just starting. No group goes inside the protected call of a coroutine that it has resumed, and
 * one that is left without an evaluator shares its caller's, as after a yield across a pcall. */
static void pair_with_evaluators(Scripts *scripts, const StackCopy *copy, const CallStack *stack)
{
    size_t outer = stack->depth; /* the latest evaluator that was taken */
    for (size_t i = scripts->group_count; i--;) {
        Group *group = &scripts->groups[i];
        if (group->native_index == stack->depth || !group->runtime->evaluator_text)
            continue;
        size_t floor = 0;
        for (size_t inner = i; inner-- && !floor;) {
            if (scripts->groups[inner].anchor != group->anchor &&
                scripts->groups[inner].native_index < stack->depth)
                floor = scripts->groups[inner].native_index;
        }
        size_t next = outer;
        while (next > floor && !is_evaluator(scripts, copy, stack, next - 1))
            next--;
        outer = next > floor ? next - 1 : outer;
        if (outer < stack->depth)
            group->native_index = outer;
    }
}

static void place_groups(Scripts *scripts, const StackCopy *copy, const CallStack *stack)
{
    for (size_t i = 0; i < scripts->group_count; i++)
        scripts->groups[i].native_index = frame_at(copy, stack, scripts->groups[i].anchor);
    pair_with_evaluators(scripts, copy, stack);
}

static void append(CallStack *stack, const int64_t *frame_ids, size_t count)
{
    count = MIN(count, UNWIND_DEPTH_LIMIT - stack->depth);
    memcpy(stack->frame_ids + stack->depth, frame_ids, count * sizeof *frame_ids);
    stack->depth += count;
}

/* Frames whose native frame is not known end the stack. Those with an anchor past the end of a
 * whole stack belong to another fiber. */
static bool splice(Scripts *scripts, const StackCopy *copy, CallStack *stack, bool complete)
{
    CallStack *mixed = &scripts->other;
    const Group *groups = scripts->groups, *end = groups + scripts->group_count;
    size_t native_count = stack->depth;
    if (end > groups && !end[-1].anchor)
        native_count = MIN(native_count, end - 1 > groups ? end[-2].native_index + 1 : 1);
    mixed->depth = 0;
    for (size_t index = 0; index < native_count; index++) {
        size_t depth = mixed->depth;
        for (const Group *group = groups; group < end; group++) {
            if (group->native_index == index)
                append(mixed, scripts->frame_ids + group->first, group->count);
        }
        /* What is inlined into the evaluator serves the script, and is no caller of it. */
        int64_t frame_id = stack->frame_ids[index];
        if (mixed->depth > depth)
            frame_id = namer_outer_frame_id(scripts->namer, frame_id);
        append(mixed, &frame_id, 1);
    }
    for (const Group *group = groups; group < end; group++) {
        bool is_on_this_stack =
            !complete && group->anchor - copy->stack.address < copy->stack.size_bytes;
        if (group->native_index == stack->depth && (!group->anchor || is_on_this_stack))
            append(mixed, scripts->frame_ids + group->first, group->count);
    }
    stack->depth = 0;
    append(stack, mixed->frame_ids, mixed->depth);
    return stack->depth < UNWIND_DEPTH_LIMIT;
}

bool scripts_walk(Scripts *scripts, ProcessScripts *process, const ScriptCopy *frames,
                  Unwinder *unwinder, const StackCopy *copy, CallStack *stack, bool *is_cut)
{
    Builder *builder = scripts->builder;
    tell_kernel(scripts, process);
    if (frames->flags & SCRIPT_UNKNOWN_LAYOUT && process->runtimes >> SCRIPT_LUAJIT & 1) {
        builder_warn(
            builder,
            "Stacks in this build of LuaJIT have native frames only; script frames need LuaJIT 2.1 of 2020 or later, with GC64.");
        process->runtimes &= ~(1 << SCRIPT_LUAJIT);
        tell_kernel(scripts, process);
    }
    if (!builder->script_control) {
        if (!scripts->has_said_unavailable)
            builder_warn(
                builder,
                "Lua and Python frames are left out of stacks, since only BPF can copy them; run with sudo.");
        scripts->has_said_unavailable = true;
        return unwinder_walk(unwinder, copy, stack);
    }

    *is_cut = !read_groups(scripts, process, frames) || frames->flags & SCRIPT_CUT;
    stack->frame_ends = scripts->frame_ends;
    bool complete = unwinder_walk(unwinder, copy, stack);
    for (size_t i = 0; i < scripts->group_count && scripts->groups[i].anchor; i++) {
        if (scripts->groups[i].runtime->has_traces) {
            complete = unwind_past_trace(scripts, scripts->groups[i].anchor, unwinder, copy, stack,
                                         complete);
            break;
        }
    }
    place_groups(scripts, copy, stack);
    *is_cut |= !splice(scripts, copy, stack, complete);
    stack->frame_ends = NULL;
    return complete;
}
