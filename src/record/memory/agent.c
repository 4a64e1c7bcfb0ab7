#include "record/memory/agent.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "os/sealed_memory.h"
#include "record/memory/allocators.h"
#include "symbols/binary/elf_file.h"

static void tell(MemoryAgent *agent, MemoryMessage message)
{
    message.time_ns = clock_now_ns();
    /* A new program waits for the kernel's record of its exec. */
    message_queue_push(agent->messages, &message, sizeof message,
                       message.shared ? message.time_ns : 0);
}

static bool enter(Agent *base, Remote *remote, const Library *own, GError **error)
{
    MemoryAgent *agent = (MemoryAgent *)base;
    pid_t pid = remote->target->pid;
    uint64_t open_address = library_export(own, MEMORY_OPEN_SYMBOL).start;
    if (!open_address)
        return error_set(error,
                         "cannot follow the memory of %d: it has %s of another version; restart it",
                         pid, own->file.path);
    int64_t title_fd = remote_call(remote, open_address, ARGUMENTS(0));
    agent->shared = title_fd < 0 ? NULL
                                 : sealed_memory_map(remote_take_file(remote, title_fd),
                                                     sizeof(MemoryShared), 0, MAP_POPULATE);
    if (!agent->shared)
        return error_set(error,
                         "cannot follow the memory of %d: no buffer could be shared with it (%s); "
                         "raise its \"ulimit\" -v, -f and -n",
                         pid, g_strerror(title_fd < 0 ? -title_fd : ENOMEM));
    agent->shared->clock = agent->clock;
    agent->shared->is_open = true;
    agent->entry_address = library_export(own, MEMORY_ENTRY_SYMBOL).start;
    agent->sandbox_entry_address = library_export(own, MEMORY_SANDBOX_SYMBOL).start;
    tell(agent, (MemoryMessage){.pid = pid, .shared = agent->shared});
    return true;
}

static const char *refusal_at(const DetourSet *set, uint64_t address)
{
    FOR_EACH (const Detour, detour, set->detours) {
        if (set->library.bias + detour->address == address)
            return detour->refusal;
    }
    return NULL;
}

/* One warning for a library, about malloc if that is among them. */
static void report_refusals(DetourSet *set, void *agent)
{
    g_autoptr(GArray) all = allocator_functions_find(&set->library);
    const AllocatorFunction *named = NULL;
    int count = 0;
    FOR_EACH (const AllocatorFunction, found, all) {
        if (!refusal_at(set, found->range.start))
            continue;
        count++;
        named = !named || g_str_equal(found->name, "malloc") ? found : named;
    }
    if (!named)
        return;
    g_autofree char *others = g_strdup_printf(", and neither can %d more", count - 1);
    char *warning = g_strdup_printf("%s: %s of %s cannot be hooked, since %s%s.",
                                    g_str_equal(named->name, "malloc")
                                        ? "The heap is not recorded"
                                        : "Some allocations or frees are missing",
                                    named->name, set->library.binary->path,
                                    refusal_at(set, named->range.start), count > 1 ? others : "");
    tell(agent, (MemoryMessage){.warning = warning});
}

static LibraryRole role_of(const Target *target, const Library *library)
{
    if (library_is_named(library, "libtickscope.so") ||
        library_is_named(library, "libVkLayer_tickscope.so"))
        return LIBRARY_OF_TICKSCOPE;
    bool is_system = library == target_libc(target) || library == target_loader(target);
    return is_system ? LIBRARY_OF_SYSTEM : LIBRARY_OF_TITLE;
}

/* See target/vulkan/own_work.ld. */
static AddressRange find_own_work(const Library *library)
{
    Elf *elf = elf_file_read(library->binary->fd);
    ElfSection section;
    AddressRange range = {0};
    if (elf && elf_file_find_section(elf, ".tickscope_own_work", &section)) {
        range.start = library->bias + section.header.sh_addr;
        range.end = range.start + section.header.sh_size;
    }
    elf_end(elf);
    return range;
}

static void watch_for_seccomp(const MemoryAgent *agent, ProcessImage *process_image,
                              const Library *libc)
{
    DetourSet *set = detour_set_new(libc, agent->sandbox_entry_address);
    detour_set_add_export(set, "prctl", true);
    detour_set_add_export(set, "syscall", false);
    process_image_add_detours(process_image, set);
}

static void on_library(Agent *base, ProcessImage *process_image, const Library *library)
{
    MemoryAgent *agent = (MemoryAgent *)base;
    agent->shared->generation = ++agent->generation;
    MemoryLibrary met = {.code = library->code,
                         .bias = library->bias,
                         .binary = library->binary,
                         .generation = agent->generation,
                         .role = role_of(process_image->target, library)};
    if (met.role == LIBRARY_OF_TICKSCOPE)
        met.own_work = find_own_work(library);
    tell(agent, (MemoryMessage){.library = met});
    if (library == target_libc(process_image->target))
        watch_for_seccomp(agent, process_image, library);
    /* Their new and delete only call malloc and free. */
    if (library_is_named(library, "libstdc++.so") || library_is_named(library, "libc++"))
        return;
    g_autoptr(GArray) all = allocator_functions_find(library);
    char *warning = library == process_image->target->libraries->pdata[0]
                        ? allocator_warn_of_unseen_heap(library, all)
                        : NULL;
    if (warning)
        tell(agent, (MemoryMessage){.warning = warning});
    if (all->len == 0)
        return;

    bool is_known = library == target_libc(process_image->target) ||
                    library_is_named(library, "libtickscope.so");
    DetourSet *set = detour_set_new(library, agent->entry_address);
    set->report = report_refusals;
    set->context = agent;
    for (const AllocatorFunction *first = (AllocatorFunction *)all->data, *found = first;
         found < first + all->len; found++) {
        if (found > first && found->range.start == found[-1].range.start)
            continue;
        /* Wrappers of these end in libc's. */
        if (!is_known && found->detour.hook >= HOOK_MMAP)
            continue;
        const HookFunction *function =
            is_known ? NULL
                     : hook_module_function_at(process_image_module(process_image, library),
                                               found->range.start - library->bias);
        if (function)
            detour_set_add(set, function, found->detour.word);
        else
            detour_set_add_range(set, found->range, found->detour.word);
    }
    process_image_add_detours(process_image, set);
}

/* The title never calls; the question serves as a heartbeat from a thread that is seldom busy. */
static bool beat(const Agent *base)
{
    __atomic_fetch_add(&((const MemoryAgent *)base)->shared->heartbeat, 1, __ATOMIC_RELAXED);
    return false;
}

void memory_agent_init(MemoryAgent *agent, uint32_t clock)
{
    *agent = (MemoryAgent){.agent = {.library_name = MEMORY_LIBRARY_NAME,
                                     .enter = enter,
                                     .on_library = on_library,
                                     .is_calling = beat},
                           .messages = message_queue_new(g_free, -1),
                           .clock = clock};
}
