#include "instrument/patch/process_image.h"

#include "instrument/patch/halt.h"
#include "instrument/patch/inject.h"

struct Modules {
    BinarySet *binaries;
    GHashTable *by_binary;
    char **symbol_paths;
};

Modules *modules_new(char **symbol_paths)
{
    Modules *modules = g_new(Modules, 1);
    *modules = (Modules){binary_set_new(),
                         g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)hook_module_free),
                         symbol_paths};
    return modules;
}

void modules_free(Modules *modules)
{
    g_hash_table_unref(modules->by_binary);
    binary_set_free(modules->binaries);
    g_free(modules);
}

ProcessImage *process_image_open(pid_t pid, Modules *modules, OwnCode *own_code, GError **error)
{
    Target *target = target_open(pid, modules->binaries, error);
    if (!target)
        return NULL;
    ProcessImage *process_image = g_new0(ProcessImage, 1);
    process_image->target = target;
    process_image->modules = modules;
    process_image->own_code = own_code;
    process_image->placed = g_ptr_array_new_with_free_func((GDestroyNotify)detour_set_unref);
    process_image->waiting = g_ptr_array_new_with_free_func((GDestroyNotify)detour_set_unref);
    return process_image;
}

void process_image_free(ProcessImage *process_image)
{
    tracee_release(&process_image->held);
    g_ptr_array_unref(process_image->placed);
    g_ptr_array_unref(process_image->waiting);
    target_free(process_image->target);
    g_free(process_image);
}

HookModule *process_image_module(ProcessImage *process_image, const Library *library)
{
    Modules *modules = process_image->modules;
    HookModule *module = g_hash_table_lookup(modules->by_binary, library->binary);
    if (!module) {
        module = hook_module_new(library->binary, modules->symbol_paths);
        g_hash_table_insert(modules->by_binary, (void *)library->binary, module);
    }
    return module;
}

bool process_image_borrow(ProcessImage *process_image, Remote *remote, GError **error)
{
    return (process_image->held.tid ||
            inject_hold_any_thread(process_image->target, &process_image->held, error)) &&
           remote_begin(remote, process_image->target, &process_image->held, error);
}

void process_image_add_detours(ProcessImage *process_image, DetourSet *set)
{
    if (set->detours->len)
        g_ptr_array_add(process_image->waiting, set);
    else
        detour_set_unref(set);
}

static bool reuse_arena(const Target *target, DetourSet *set, GArray *arenas)
{
    FOR_EACH (const Arena, arena, arenas) {
        if (memcmp(&arena->header, &set->arena.header, sizeof arena->header) != 0)
            continue;
        g_autoptr(GBytes) image = detour_set_build(set, arena->address);
        size_t size_bytes = g_bytes_get_size(image);
        g_autofree void *present = g_malloc(size_bytes);
        if (target_read(target, arena->address, present, size_bytes) &&
            memcmp(present, g_bytes_get_data(image, NULL), size_bytes) == 0)
            return true;
    }
    return false;
}

static bool make_arena(ProcessImage *process_image, DetourSet *set, GError **error)
{
    bool was_held = process_image->held.tid;
    uint64_t address = 0;
    Remote remote;
    bool borrowed = process_image_borrow(process_image, &remote, error);
    if (borrowed) {
        address = arena_map(&remote, &set->library, set->arena.header.size_bytes);
        remote_end(&remote);
    }
    g_autoptr(GBytes) image = address ? detour_set_build(set, address) : NULL;
    bool is_written = image && target_write(process_image->target, address,
                                            g_bytes_get_data(image, NULL), g_bytes_get_size(image));
    if (!was_held)
        tracee_release(&process_image->held);
    if (!is_written) {
        detour_set_refuse(set, image ? "the kernel forbids writing code through /proc/PID/mem"
                                     : "no code could be mapped within reach of its module");
        set->arena.header.undo_count = 0;
    }
    return borrowed;
}

static bool has_jumps(const DetourSet *set)
{
    return set->arena.header.undo_count > 0;
}

/* Does all that can be done while the title runs. */
static bool prepare(ProcessImage *process_image, DetourSet *set, GArray *arenas, GError **error)
{
    const Target *target = process_image->target;
    detour_set_lay_out(set, process_image->placed);
    if (has_jumps(set) && !reuse_arena(target, set, arenas) &&
        !make_arena(process_image, set, error))
        return false;
    if (!has_jumps(set))
        return true;
    const Arena *arena = &set->arena;
    own_code_add_arena(process_image->own_code,
                       (AddressRange){arena->address, arena->address + arena->header.size_bytes});
    FOR_EACH (const Detour, detour, set->detours) {
        if (detour->body_slot && !detour->refusal)
            target_write(target, detour->body_slot, &detour->body, sizeof detour->body);
    }
    /* Code that has never run may still be on disk. */
    edited_pages_free(edits_check(target, set->edits, set->detours->len));
    return true;
}

static uint64_t move_in(uint64_t pc, void *context)
{
    return detour_set_move_in(context, pc);
}

/* Threads move first: should the recorder die here, they are as well off in the moved code. */
static void write_jumps(ProcessImage *process_image, DetourSet *set, GArray *resumptions)
{
    const Target *target = process_image->target;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&edits_mutex);
    g_autoptr(EditedPages) pages = edits_check(target, set->edits, set->detours->len);
    resumptions_move(resumptions, target, move_in, set);
    if (!edited_pages_write(pages, target))
        detour_set_refuse(set, "its code cannot be written to");
    for (guint i = 0; i < set->detours->len; i++) {
        Detour *detour = &g_array_index(set->detours, Detour, i);
        if (!detour->refusal && !set->edits[i].applies)
            detour->refusal = "its code has been changed, by a debugger, a uprobe or the program";
    }
}

static bool is_loaded(const Target *target, const DetourSet *set)
{
    const Library *library = target_library_at(target, set->library.code.start);
    return library && library->serial == set->library.serial;
}

static void forget_unloaded(ProcessImage *process_image)
{
    for (guint i = process_image->placed->len; i--;) {
        if (!is_loaded(process_image->target, process_image->placed->pdata[i]))
            g_ptr_array_remove_index(process_image->placed, i);
    }
}

/* Places the sets from `first` on. */
static bool place(ProcessImage *process_image, guint first, GError **error)
{
    bool needs_halt = false;
    for (guint i = first; i < process_image->placed->len; i++)
        needs_halt |= has_jumps(process_image->placed->pdata[i]);
    Halt halt = {0};
    if (needs_halt && !halt_begin(&halt, process_image->target->pid, &process_image->held, error))
        return false;
    g_autoptr(GArray) resumptions =
        needs_halt ? halt_find_resumptions(&halt, process_image->target, &process_image->held)
                   : NULL;
    for (guint i = first; i < process_image->placed->len; i++) {
        DetourSet *set = process_image->placed->pdata[i];
        if (has_jumps(set))
            write_jumps(process_image, set, resumptions);
        g_clear_pointer(&set->edits, g_free);
        if (set->report)
            set->report(set, set->context);
    }
    if (needs_halt)
        halt_end(&halt);
    return true;
}

bool process_image_patch(ProcessImage *process_image, GError **error)
{
    forget_unloaded(process_image);
    if (!process_image->waiting->len)
        return true;
    g_autoptr(GArray) arenas = arenas_find(process_image->target);
    guint first = process_image->placed->len;
    bool prepared = true;
    while (process_image->waiting->len) {
        DetourSet *set = g_ptr_array_steal_index(process_image->waiting, 0);
        prepared = prepared && prepare(process_image, set, arenas, error);
        g_ptr_array_add(process_image->placed, set);
    }
    if (prepared && place(process_image, first, error))
        return true;
    g_ptr_array_remove_range(process_image->placed, first, process_image->placed->len - first);
    return false;
}

static bool has_arena_at(GArray *arenas, uint64_t address)
{
    FOR_EACH (Arena, arena, arenas) {
        if (arena->address == address)
            return true;
    }
    return false;
}

bool process_image_restore(ProcessImage *process_image, GError **error)
{
    target_read_regions(process_image->target);
    g_autoptr(GArray) arenas = arenas_find(process_image->target);
    /* One that has merged with the title's own generated code cannot be found. */
    FOR_EACH_POINTER (const DetourSet, set, process_image->placed) {
        if (has_jumps(set) && !has_arena_at(arenas, set->arena.address))
            g_array_append_val(arenas, set->arena);
    }
    g_ptr_array_set_size(process_image->placed, 0);
    return arenas_undo(process_image->target, arenas, &process_image->held, error);
}
