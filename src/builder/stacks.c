#include "builder/stacks.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "base/duration.h"
#include "builder/stacks_jit.h"
#include "builder/stacks_namer.h"
#include "builder/stacks_scripts.h"
#include "builder/stacks_tree.h"
#include "builder/stacks_watch.h"
#include "protocol/probe.h"
#include "symbols/binary/elf_file.h"
#include "symbols/unwind/unwinder.h"

struct Stacks {
    Builder *builder;
    BinarySet *binaries;
    Unwinder *unwinder;
    Namer *namer;
    Scripts *scripts;
    StackTree tree;
    int kallsyms_fd; /* until there is a kernel module */
    Module *kernel;
    Module *own;              /* NULL until a frame lies in the recorder's own code */
    int64_t unknown_frame_id; /* 0 until an address lies in no mapping */
    CallStack walked;
    int64_t walked_id;
};

struct ProcessCode {
    Stacks *stacks;
    int64_t process_id;
    pid_t pid; /* for /proc; 0 unless the process is live */
    AddressSpace *space;
    ProcessScripts scripts;
    ProcessJit jit;
    Redirects *redirects;  /* NULL unless it is hooked */
    size_t redirect_count; /* that unwinding has known of */
    bool is_hooked_itself; /* not just a fork of a process that is */
    bool is_watched;
    int64_t changed_ns; /* when its mappings last changed */
    uint64_t last_pc;   /* of the stack that was last stored, in user code; or 0 */
    ThreadWatcher *thread_watcher;
    void *watcher_context;
};

static void store_mapping(ProcessCode *code, const Module *module, const AddressRange *range)
{
    Writer *writer = code->stacks->builder->writer;
    MappingRow row = {.id = writer_new_id(writer, STREAM_MAPPINGS),
                      .process_id = code->process_id,
                      .module_id = module_id(module),
                      .time_ns = code->changed_ns,
                      .address = (int64_t)range->start,
                      .size_bytes = (int64_t)(range->end - range->start)};
    writer_add(writer, STREAM_MAPPINGS, &row);
}

/* Generated code comes and goes too fast to list: its module gets the first mapping that ran. */
static int64_t jit_frame_id(ProcessCode *code, uint64_t address)
{
    bool is_first = !code->jit.module;
    int64_t id = process_jit_frame_id(&code->jit, code->space, address);
    if (is_first) {
        const Mapping *mapping = address_space_find(code->space, address);
        store_mapping(code, code->jit.module, mapping ? &mapping->range : &(AddressRange){0});
    }
    return id;
}

static int64_t own_frame_id(Stacks *stacks)
{
    if (!stacks->own)
        stacks->own = namer_add_own_module(stacks->namer);
    return namer_frame_id(stacks->namer, stacks->own, 0);
}

/* One frame stands for all such addresses, since most are data that a walk took for addresses. */
static int64_t unknown_frame_id(Stacks *stacks)
{
    if (!stacks->unknown_frame_id)
        stacks->unknown_frame_id =
            namer_place_frame_id(stacks->namer, namer_add_unknown_module(stacks->namer),
                                 &(CodeLocation){.name = UNKNOWN_PATH, .signature = UNKNOWN_PATH});
    return stacks->unknown_frame_id;
}

/* A live process may have mapped generated code since its mappings were last read. */
static int64_t titles_frame_id(ProcessCode *code, const Binary *binary, uint64_t address)
{
    Namer *namer = code->stacks->namer;
    if (binary)
        return namer_frame_id(namer, namer_binary_module(namer, binary), address);
    return code->pid || address_space_find(code->space, address) ? jit_frame_id(code, address)
                                                                 : unknown_frame_id(code->stacks);
}

static int64_t identify_frame(const Binary *binary, uint64_t address, void *context)
{
    ProcessCode *code = context;
    return !binary && address == OWN_CODE_ADDRESS ? own_frame_id(code->stacks)
                                                  : titles_frame_id(code, binary, address);
}

Stacks *stacks_new(Builder *builder, int kallsyms_fd)
{
    Stacks *stacks = g_new0(Stacks, 1);
    stacks->builder = builder;
    stacks->binaries = binary_set_new();
    binary_set_admit_32_bit(stacks->binaries);
    stacks->unwinder = unwinder_new(identify_frame);
    unwinder_use_debug_files(stacks->unwinder, builder->options.symbol_paths);
    stacks->namer = namer_new(builder->writer, builder->options.symbol_paths);
    stacks->scripts = scripts_new(builder, stacks->namer);
    stack_tree_init(&stacks->tree, builder->writer);
    stacks->kallsyms_fd = kallsyms_fd;
    return stacks;
}

void stacks_drain(Stacks *stacks)
{
    namer_drain(stacks->namer);
}

int64_t stacks_unnamed_since_ns(const Stacks *stacks)
{
    return namer_waiting_since_ns(stacks->namer);
}

void stacks_finish(Stacks *stacks, const volatile int *hurry)
{
    unwinder_free(stacks->unwinder);
    g_free(stacks->walked.frame_pcs);
    scripts_free(stacks->scripts);
    stack_tree_destroy(&stacks->tree);
    namer_finish(stacks->namer, hurry);
    binary_set_free(stacks->binaries);
    if (!stacks->kernel && stacks->kallsyms_fd >= 0)
        close(stacks->kallsyms_fd);
    g_free(stacks);
}

static Module *module_of(Stacks *stacks, const FunctionPlace *place)
{
    return namer_binary_module(stacks->namer, binary_set_share(stacks->binaries, place->binary));
}

int64_t stacks_store_function(Stacks *stacks, const FunctionPlace *place, const char **name)
{
    return namer_function_id(stacks->namer, module_of(stacks, place), place, name);
}

char *stacks_prefer_symbol(Stacks *stacks, const FunctionPlace *place, const char *symbol)
{
    return namer_prefer_symbol(stacks->namer, module_of(stacks, place), place->address, symbol);
}

void stacks_store_skipped(Stacks *stacks, const FunctionPlace *place, const char *reason)
{
    namer_add_skipped(stacks->namer, module_of(stacks, place), place->address, reason);
}

ProcessCode *process_code_new(Stacks *stacks, int64_t process_id, pid_t pid,
                              const ProcessCode *parent)
{
    ProcessCode *code = g_new0(ProcessCode, 1);
    code->stacks = stacks;
    code->process_id = process_id;
    code->pid = stacks->builder->options.is_live ? pid : 0;
    code->space = address_space_new(parent ? parent->space : NULL);
    code->jit = (ProcessJit){stacks->builder, stacks->namer, .pid = code->pid};
    code->redirects = redirects_ref(parent ? parent->redirects : NULL);
    code->changed_ns = parent ? parent->changed_ns : 0;
    return code;
}

void process_code_free(ProcessCode *code)
{
    if (!code)
        return;
    process_scripts_clear(&code->scripts);
    process_jit_finish(&code->jit, code->space);
    address_space_free(code->space);
    redirects_unref(code->redirects);
    g_free(code);
}

static void store_file_mapping(const Mapping *mapping, void *context)
{
    ProcessCode *code = context;
    if (!mapping->binary)
        return;
    store_mapping(code, namer_binary_module(code->stacks->namer, mapping->binary), &mapping->range);
    scripts_note_binary(code->stacks->scripts, &code->scripts, code->pid, mapping->binary);
    if (!code->redirects && strstr(mapping->binary->path, PROBE_LIBRARY_NAME))
        code->redirects = redirects_new_for_leftovers(mapping->range, code->pid);
}

static void note_change(ProcessCode *code, int64_t time_ns)
{
    code->changed_ns = time_ns;
    if (code->is_watched)
        address_space_open_files(code->space, code->stacks->binaries, code->pid, store_file_mapping,
                                 code);
}

void process_code_read_proc(ProcessCode *code, int64_t time_ns)
{
    address_space_read_proc(code->space, code->pid, clock_now_ns());
    FOR_EACH (const Mapping, mapping, code->space->mappings) {
        if (mapping->unopened)
            process_jit_note_file(&code->jit, mapping->unopened->path);
    }
    note_change(code, time_ns);
}

void process_code_map(ProcessCode *code, const MappingReport *mapping)
{
    g_autofree char *build_id = build_id_format(mapping->build_id, mapping->build_id_size);
    MappedFile file = {.range = {mapping->address, mapping->address + mapping->size_bytes},
                       .time_ns = mapping->time_ns,
                       .inode = mapping->inode,
                       .build_id = build_id,
                       .path = (char *)mapping->path};
    address_space_map(code->space, &file, mapping->file_offset);
    process_jit_note_file(&code->jit, mapping->path);
    if (!mapping->is_followed)
        note_change(code, mapping->time_ns);
}

const AddressSpace *process_code_space(const ProcessCode *code)
{
    return code->space;
}

void process_code_exec(ProcessCode *code)
{
    process_jit_finish(&code->jit, code->space);
    address_space_free(code->space);
    code->space = address_space_new(NULL);
    scripts_forget(code->stacks->scripts, &code->scripts);
    /* The hooks of a new program may be known before its exec is; those of an old one retire. */
    if (!code->is_hooked_itself)
        g_clear_pointer(&code->redirects, redirects_unref);
}

void process_code_set_in_tree(ProcessCode *code, bool is_in_tree)
{
    code->jit.is_in_tree = is_in_tree;
}

void process_code_redirect(ProcessCode *code, Redirects *redirects)
{
    redirects_unref(code->redirects);
    code->redirects = redirects_ref(redirects);
    code->redirect_count = 0;
    code->is_hooked_itself = true;
}

void process_code_watch_threads(ProcessCode *code, ThreadWatcher *watcher, void *context)
{
    code->thread_watcher = watcher;
    code->watcher_context = context;
    if (watcher && !code->stacks->walked.frame_pcs)
        code->stacks->walked.frame_pcs = g_new0(uint64_t, UNWIND_DEPTH_LIMIT);
}

void process_code_note_sighting(ProcessCode *code, Sighting sighting, int64_t stack_id)
{
    if (!code->thread_watcher)
        return;
    const Stacks *stacks = code->stacks;
    if (stack_id && stack_id == stacks->walked_id && code->last_pc) {
        sighting.pc = code->last_pc;
        sighting.pcs = stacks->walked.frame_pcs;
        sighting.depth = MIN(stacks->walked.depth, UNWIND_DEPTH_LIMIT);
    }
    code->thread_watcher(code->watcher_context, &sighting);
}

void process_code_watch(ProcessCode *code)
{
    if (code->is_watched)
        return;
    code->is_watched = true;
    address_space_open_files(code->space, code->stacks->binaries, code->pid, NULL, NULL);
    FOR_EACH (Mapping, mapping, code->space->mappings)
        store_file_mapping(mapping, code);
}

int64_t process_code_frame_id(ProcessCode *code, const Binary *binary, uint64_t address)
{
    return identify_frame(binary ? binary_set_share(code->stacks->binaries, binary) : NULL, address,
                          code);
}

int64_t stacks_store_frames(Stacks *stacks, const uint32_t *frame_ids, size_t depth, bool complete)
{
    int64_t id = 0;
    stack_tree_reserve(&stacks->tree, depth);
    while (depth--)
        id = stack_tree_node(&stacks->tree, id, frame_ids[depth], complete);
    return id;
}

/* Every address but the innermost is a return address, and the frame lies in the call before it. */
static int64_t add_kernel_frames(Stacks *stacks, const StackSnapshot *snapshot, StoredStack stored)
{
    const uint64_t *addresses = snapshot->kernel_addresses;
    for (size_t i = snapshot->kernel_address_count; i--;) {
        if (!addresses[i] || addresses[i] >= PERF_CONTEXT_MAX)
            continue;
        if (!stacks->kernel)
            stacks->kernel = namer_add_kernel_module(stacks->namer, stacks->kallsyms_fd);
        bool is_return = i > 0 && addresses[i - 1] < PERF_CONTEXT_MAX;
        int64_t frame_id = namer_frame_id(stacks->namer, stacks->kernel, addresses[i] - is_return);
        stored.id = stack_tree_node(&stacks->tree, stored.id, frame_id, stored.complete);
    }
    return stored.id;
}

static int64_t frame_id_at(ProcessCode *code, uint64_t address)
{
    const Mapping *mapping = address_space_find(code->space, address);
    if (own_code_find(code->stacks->builder->own_code, mapping, address))
        return own_frame_id(code->stacks);
    const Binary *binary = mapping ? mapping->binary : NULL;
    if (binary && jit_code_find_over(code->space->jit, binary, address))
        binary = NULL;
    return titles_frame_id(code, binary, binary ? mapping_link_address(mapping, address) : address);
}

static StackCopy copy_of(ProcessCode *code, const StackSnapshot *snapshot)
{
    return (StackCopy){.space = code->space,
                       .registers = snapshot->registers,
                       .stack = snapshot->memory,
                       .interrupted = snapshot->interrupted,
                       .context = code,
                       .own_code = code->stacks->builder->own_code,
                       .is_32_bit = snapshot->is_32_bit,
                       .go = snapshot->go,
                       .chain = snapshot->user_addresses,
                       .chain_length = snapshot->user_address_count};
}

StoredStack process_code_store_stack(ProcessCode *code, const StackSnapshot *snapshot)
{
    Stacks *stacks = code->stacks;
    CallStack *walked = &stacks->walked;
    /* Without a user side, the kernel's frames are the whole stack. */
    StoredStack stored = {.complete = snapshot->kernel_address_count > 0};
    walked->depth = 0;
    code->last_pc = snapshot->registers ? snapshot->registers[REGISTER_PC] : 0;
    if (snapshot->registers) {
        process_code_watch(code);
        process_jit_advance(&code->jit, code->space, snapshot->time_ns);
        if (code->redirect_count != redirects_count(code->redirects)) {
            code->redirect_count = redirects_count(code->redirects);
            address_space_renew(code->space);
        }
        code->space->redirects = code->redirects;
        StackCopy copy = copy_of(code, snapshot);
        stored.complete = code->scripts.runtimes
                              ? scripts_walk(stacks->scripts, &code->scripts, &snapshot->scripts,
                                             stacks->unwinder, &copy, walked, &stored.lacks_scripts)
                              : unwinder_walk(stacks->unwinder, &copy, walked);
        stored.complete &= !stored.lacks_scripts;
        stored.ran_out = walked->ran_out;
        stored.top = walked->top;
        stored.has_go = walked->has_go;
    } else if (snapshot->user_address_count > 0) {
        process_code_watch(code);
        for (size_t i = 0; i < MIN(snapshot->user_address_count, G_N_ELEMENTS(walked->frame_ids));
             i++)
            walked->frame_ids[walked->depth++] =
                frame_id_at(code, snapshot->user_addresses[i] - (i > 0));
        stored.complete = false;
    }

    stack_tree_reserve(&stacks->tree, walked->depth + snapshot->kernel_address_count);
    for (size_t i = walked->depth; i--;)
        stored.id =
            stack_tree_node(&stacks->tree, stored.id, walked->frame_ids[i], stored.complete);
    stored.id = add_kernel_frames(stacks, snapshot, stored);
    stacks->walked_id = stored.id;
    return stored;
}

void stacks_keep_code(Stacks *stacks, int64_t stack_id)
{
    for (size_t i = 0; stack_id == stacks->walked_id && i < stacks->walked.depth; i++)
        namer_keep_code(stacks->namer, stacks->walked.frame_ids[i], i == 0);
}

size_t process_code_find_callers(ProcessCode *code, const StackSnapshot *snapshot,
                                 uint64_t *addresses, size_t limit)
{
    if (!snapshot->registers || snapshot->is_32_bit)
        return 0;
    Stacks *stacks = code->stacks;
    const MemoryCopy *memory = &snapshot->memory;
    StackCopy copy = copy_of(code, snapshot);
    g_autofree uint64_t *ends = stacks->walked.frame_ends = g_new0(uint64_t, UNWIND_DEPTH_LIMIT);
    unwinder_walk(stacks->unwinder, &copy, &stacks->walked);
    stacks->walked.frame_ends = NULL;
    addresses[0] = snapshot->registers[REGISTER_PC];
    size_t count = 1;
    for (; count < MIN(limit, stacks->walked.depth); count++) {
        uint64_t offset = ends[count - 1] - memory->address;
        if (offset < sizeof *addresses || offset > memory->size_bytes)
            break;
        memcpy(&addresses[count], memory->bytes + offset - sizeof *addresses, sizeof *addresses);
    }
    return count;
}

int64_t process_code_store_returns(ProcessCode *code, const uint64_t *addresses, size_t count,
                                   bool complete)
{
    Stacks *stacks = code->stacks;
    if (count > 0 && stacks->builder->options.polls_mappings &&
        !address_space_find(code->space, addresses[0] - 1))
        process_code_read_proc(code, clock_now_ns());
    process_code_watch(code);
    stack_tree_reserve(&stacks->tree, count);
    int64_t id = 0;
    for (size_t i = count; i--;)
        id = stack_tree_node(&stacks->tree, id, frame_id_at(code, addresses[i] - 1), complete);
    return id;
}
