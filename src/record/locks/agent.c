#include "record/locks/agent.h"

#include <sys/mman.h>

#include "base/duration.h"
#include "base/each.h"
#include "base/error.h"
#include "os/sealed_memory.h"

#define HOOK(name, action, type)                                                                   \
    {                                                                                              \
        "pthread_" name, LOCK_HOOK(ACTION_##action, TYPE_##type)                                   \
    }

static const struct {
    const char *name;
    uint64_t hook;
} exports[] = {HOOK("mutex_unlock", UNLOCK, MUTEX),
               HOOK("mutex_lock", LOCK, MUTEX),
               HOOK("mutex_timedlock", LOCK, MUTEX),
               HOOK("mutex_clocklock", LOCK, MUTEX),
               HOOK("mutex_trylock", TRY, MUTEX),
               HOOK("mutex_init", INIT, MUTEX),
               HOOK("cond_wait", CONDITION, MUTEX),
               HOOK("cond_timedwait", CONDITION, MUTEX),
               HOOK("cond_clockwait", CONDITION, MUTEX),
               HOOK("rwlock_unlock", UNLOCK, WRITER),
               HOOK("rwlock_wrlock", LOCK, WRITER),
               HOOK("rwlock_timedwrlock", LOCK, WRITER),
               HOOK("rwlock_clockwrlock", LOCK, WRITER),
               HOOK("rwlock_trywrlock", TRY, WRITER),
               HOOK("rwlock_rdlock", LOCK, READER),
               HOOK("rwlock_timedrdlock", LOCK, READER),
               HOOK("rwlock_clockrdlock", LOCK, READER),
               HOOK("rwlock_tryrdlock", TRY, READER),
               HOOK("rwlock_init", INIT, WRITER),
               HOOK("spin_unlock", UNLOCK, SPIN),
               HOOK("spin_lock", LOCK, SPIN),
               HOOK("spin_trylock", TRY, SPIN)};

static void tell(LocksAgent *agent, LocksMessage message)
{
    message.time_ns = clock_now_ns();
    /* A new program waits for the kernel's record of its exec. */
    message_queue_push(agent->messages, &message, sizeof message,
                       message.shared ? message.time_ns : 0);
}

static bool enter(Agent *base, Remote *remote, const Library *own, GError **error)
{
    LocksAgent *agent = (LocksAgent *)base;
    pid_t pid = agent->pid = remote->target->pid;
    uint64_t open_address = library_export(own, LOCKS_OPEN_SYMBOL).start;
    if (!open_address)
        return error_set(error,
                         "cannot follow the locks of %d: it has %s of another version; restart it",
                         pid, own->file.path);
    int64_t title_fd = remote_call(remote, open_address, ARGUMENTS(0));
    LocksShared *shared = agent->shared =
        title_fd < 0 ? NULL
                     : sealed_memory_map(remote_take_file(remote, title_fd), sizeof(LocksShared), 0,
                                         MAP_POPULATE);
    if (!shared)
        return error_set(error,
                         "cannot follow the locks of %d: no buffer could be shared with it (%s); "
                         "raise its \"ulimit\" -v, -f and -n",
                         pid, g_strerror(title_fd < 0 ? -title_fd : ENOMEM));
    for (int i = 0; i < LOCK_BLOCK_COUNT; i++)
        shared->supply[i] = i;
    shared->supplied_count = LOCK_BLOCK_COUNT;
    shared->clock = agent->clock;
    __atomic_store_n(&shared->is_open, true, __ATOMIC_RELEASE);
    agent->entry_address = library_export(own, LOCKS_ENTRY_SYMBOL).start;
    agent->sandbox_entry_address = library_export(own, LOCKS_SANDBOX_SYMBOL).start;
    tell(agent, (LocksMessage){.pid = pid, .shared = shared});
    return true;
}

static void report_detours(DetourSet *set, void *context)
{
    LocksAgent *agent = context;
    FOR_EACH (const Detour, detour, set->detours) {
        if (!detour->refusal)
            continue;
        /* With a lock's call but not its unlock, holds would never end. */
        agent->shared->is_open = false;
        tell(agent, (LocksMessage){.warning = g_strdup_printf(
                                       "Holds of locks are not recorded: a lock function of %s "
                                       "cannot be hooked, since %s.",
                                       set->library.binary->path, detour->refusal)});
        return;
    }
    locks_note_hooks(agent->locks, agent->pid, clock_now_ns());
}

/* Of two versions of a function, the shorter only passes its calls on. */
static void note_export(const char *name, AddressRange range, void *context)
{
    AddressRange *ranges = context;
    for (size_t i = 0; i < G_N_ELEMENTS(exports); i++) {
        if (g_str_equal(name, exports[i].name) &&
            range.end - range.start > ranges[i].end - ranges[i].start)
            ranges[i] = range;
    }
}

static void on_library(Agent *base, ProcessImage *process_image, const Library *library)
{
    LocksAgent *agent = (LocksAgent *)base;
    agent->shared->generation++;
    if (library_is_named(library, "libtickscope.so") ||
        library_is_named(library, "libVkLayer_tickscope.so"))
        tell(agent, (LocksMessage){.own_code = library->code});
    if (library != target_libc(process_image->target))
        return;

    DetourSet *set = detour_set_new(library, agent->sandbox_entry_address);
    detour_set_add_export(set, "prctl", true);
    detour_set_add_export(set, "syscall", false);
    process_image_add_detours(process_image, set);

    set = detour_set_new(library, agent->entry_address);
    set->report = report_detours;
    set->context = agent;
    AddressRange ranges[G_N_ELEMENTS(exports)] = {0};
    library_each_export(library, note_export, ranges);
    for (size_t i = 0; i < G_N_ELEMENTS(exports); i++)
        detour_set_add_range(set, ranges[i], exports[i].hook);
    process_image_add_detours(process_image, set);
}

void locks_agent_init(LocksAgent *agent, Locks *locks, uint32_t clock)
{
    *agent = (LocksAgent){
        .agent = {.library_name = LOCKS_LIBRARY_NAME, .enter = enter, .on_library = on_library},
        .messages = message_queue_new(g_free, -1),
        .locks = locks,
        .clock = clock};
}
