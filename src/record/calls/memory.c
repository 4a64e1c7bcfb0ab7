#include "record/calls/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/clock.h"
#include "arch/registers.h"
#include "base/error.h"
#include "os/cores.h"
#include "os/descriptor.h"
#include "os/sealed_memory.h"
#include "tickscope.h"

#define MAPPED_BYTES (sizeof(ProbeMemory) + PAGE_BYTES)

static bool refuse(pid_t pid, int failure, GError **error)
{
    if (failure == EPROTO)
        return error_set(error, "cannot hook %d: it has %s of another version; restart it", pid,
                         PROBE_LIBRARY_NAME);
    static const struct {
        int failure;
        const char *cure;
    } cures[] = {{EFBIG, "raise its \"ulimit -f\""},
                 {EMFILE, "raise its \"ulimit -n\""},
                 {ENOMEM, "raise its \"ulimit -v\""},
                 {EAGAIN, "it locks all its memory, so raise its \"ulimit -l\""},
                 {EPERM, "run it outside its sandbox"},
                 {ENOSYS, "run it outside its sandbox"}};
    const char *cure = "restart it, and try again";
    for (size_t index = 0; index < G_N_ELEMENTS(cures); index++)
        cure = cures[index].failure == failure ? cures[index].cure : cure;
    return error_set(error, "cannot hook %d: it could not share memory for its calls (%s); %s", pid,
                     g_strerror(failure), cure);
}

static ProbeMemory *map_shared(pid_t pid, pid_t tid, int title_fd, GError **error)
{
    int fd = descriptor_take_memfd(tid, title_fd);
    ProbeMemory *shared = sealed_memory_map(fd, sizeof *shared, PAGE_BYTES, 0);
    if (!shared) {
        error_set(error,
                  "cannot hook %d: its memory for calls could not be mapped; raise "
                  "\"ulimit -v\", or run as its user",
                  pid);
        return NULL;
    }
    madvise(shared, sizeof(ProbeMemory), MADV_DONTDUMP);
    return shared;
}

static uint32_t listened_kinds(const RecordOptions *options)
{
    if (!options->on_begin_capture)
        return 0;
    return options->type == CAPTURE_SUMMARY
               ? TICKSCOPE_CAPTURE_FUNCTION_SUMMARY | TICKSCOPE_CAPTURE_FUNCTION_DETAILS
               : TICKSCOPE_CAPTURE_CALLGRAPH;
}

static bool set_up(HooksMemory *memory, pid_t tid, const RecordOptions *options, GError **error)
{
    ProbeMemory *shared = memory->shared;
    memory->clock_kind = title_clock_best_kind();
    shared->uses_tsc = memory->clock_kind == TITLE_CLOCK_TSC;

    /* Only the recorder can take back part of a tree, or afford to add up counters. */
    bool adds_up = options->type == CAPTURE_SUMMARY && !listens(options) && !options->counters;
    shared->form = memory->form = adds_up ? PROBE_TREE : PROBE_STREAMS;
    shared->clock_address = shared->uses_tsc ? 0 : hooks_clock_address(tid);
    shared->waits = options->type != CAPTURE_TIMING;
    shared->listened_kinds = listened_kinds(options);
    shared->coarse_time = memory->coarse_time = PROBE_COARSE_STEP;
    if (!options->counters)
        return true;
    shared->counter_count = memory->counter_count =
        hooks_counters_encode(options->counters, shared->counters[0], error);
    shared->counter_group_count =
        hooks_counters_spread(PMU_FOLDER, shared->counters, memory->counter_count);
    return memory->counter_count;
}

HooksMemory *hooks_memory_new(const RecordOptions *options, pid_t pid, pid_t tid, ProbeCaller *call,
                              void *context, GError **error)
{
    if (!hooks_memory_mapped_bytes(tid) && !hooks_memory_fits(tid, PROBE_FIRST_BYTES)) {
        error_set(error,
                  "cannot hook %d: that takes %zu MB of address space, which is over half of what "
                  "its limit leaves; raise its \"ulimit -v\"",
                  pid, PROBE_FIRST_BYTES >> 20);
        return NULL;
    }
    int64_t fd;
    if (!call(context, PROBE_CREATE_SYMBOL, (uint64_t[2]){PROBE_STAMP}, &fd, error) ||
        (fd < 0 && !refuse(pid, (int)-fd, error)))
        return NULL;
    HooksMemory *memory = g_new0(HooksMemory, 1);
    memory->sandbox_level = hooks_sandbox_level(tid);
    memory->shared = map_shared(pid, tid, (int)fd, error);
    bool is_set_up = memory->shared && set_up(memory, tid, options, error);

    /* After a failure too, for the descriptor's sake. */
    int64_t result = 0;
    bool called =
        call(context, PROBE_START_SYMBOL, (uint64_t[2]){fd}, &result, is_set_up ? error : NULL);
    if (!is_set_up || !called || (result < 0 && !refuse(pid, (int)-result, error))) {
        hooks_memory_free(memory);
        return NULL;
    }
    const ProbeMemory *shared = memory->shared;
    memory->code_start = shared->code_start;
    memory->code_end = shared->code_end;
    memory->fast_code_start = shared->fast_code_start;
    memory->fast_code_end = shared->fast_code_end;
    memory->landing_origin = shared->landing_origin;
    return memory;
}

void hooks_memory_read_costs(HooksMemory *memory)
{
    double cost_ticks = (double)SHARED(memory->shared->cost_milliticks) / 1000;
    double inner_ticks = (double)SHARED(memory->shared->inner_cost_milliticks) / 1000;
    memory->cost_ticks = MAX(0, cost_ticks);
    memory->inner_cost_ticks = CLAMP(inner_ticks, 0, memory->cost_ticks);
    memory->brief_ticks = INT64_C(1) << SHARED(memory->shared->brief_shift) % 32;
}

void hooks_memory_spare_brief_calls(HooksMemory *memory)
{
    if (memory->form == PROBE_TREE && memory->clock_kind == TITLE_CLOCK_TSC)
        __atomic_store_n(&memory->spares_brief_calls, true, __ATOMIC_RELEASE);
}

/* The first step also lets the probe begin, so that no call waits long for one. A step's ticks are
 * read after the step can be seen, and so come after the start of each call that has an earlier
 * time. */
void hooks_memory_advance_coarse_time(HooksMemory *memory)
{
    ProbeMemory *shared = memory->shared;
    memory->coarse_time = MAX(memory->coarse_time + PROBE_COARSE_STEP, PROBE_COARSE_STEP);
    uint64_t *step_ticks = &shared->step_ticks[probe_step_place(memory->coarse_time)];
    __atomic_store_n(step_ticks, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&shared->coarse_time, memory->coarse_time, __ATOMIC_SEQ_CST);
    __atomic_store_n(step_ticks, counter_ticks(), __ATOMIC_RELEASE);
    __atomic_store_n(&shared->spares_brief_calls, true, __ATOMIC_RELEASE);
}

/* A robust lock holds pointers that glibc and the kernel follow, and the title must not reach them.
 * So the lock lies across the end of the shared memory, with only its first words inside. */
static pthread_mutex_t *recorder_lock(const HooksMemory *memory)
{
    G_STATIC_ASSERT(offsetof(pthread_mutex_t, __data.__list) ==
                    sizeof memory->shared->recorder_lock);
    return (pthread_mutex_t *)memory->shared->recorder_lock;
}

void hooks_memory_hold_liveness_lock(HooksMemory *memory)
{
    pthread_mutex_t *lock = recorder_lock(memory);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    memory->holds_lock =
        pthread_mutex_init(lock, &attributes) == 0 && pthread_mutex_trylock(lock) == 0;
    memory->locked = *lock;
}

static void give_back(void *start, const void *end)
{
    madvise(start, (const char *)end - (char *)start, MADV_REMOVE);
}

void hooks_memory_switch_off(HooksMemory *memory)
{
    ProbeMemory *shared = memory->shared;
    __atomic_store_n(&shared->form, PROBE_OFF, __ATOMIC_SEQ_CST);
    for (uint32_t index = 0; index < PROBE_THREAD_SLOT_LIMIT; index++) {
        if (SHARED(shared->thread_slot_tids[index]))
            __atomic_store_n(&shared->thread_slots[index].fast_form, PROBE_OFF, __ATOMIC_SEQ_CST);
    }
}

void hooks_memory_free_thread_slot(HooksMemory *memory, uint32_t index)
{
    ProbeThreadSlot *thread_slot = &memory->shared->thread_slots[index];
    *thread_slot = (ProbeThreadSlot){.calls = thread_slot->calls, .ring = thread_slot->ring};
    __atomic_store_n(&memory->shared->thread_slot_tids[index], 0, __ATOMIC_RELEASE);
}

/* The title may have garbled its part of the lock, so that part is first replaced by a true copy.
 */
static void unlock(HooksMemory *memory)
{
    char *last_page = (char *)(memory->shared + 1) - PAGE_BYTES;
    if (mmap(last_page, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
             -1, 0) == MAP_FAILED)
        return;
    memcpy(memory->shared->recorder_lock, &memory->locked, sizeof memory->shared->recorder_lock);
    pthread_mutex_unlock(recorder_lock(memory));
}

void hooks_memory_free(HooksMemory *memory)
{
    if (memory->shared) {
        hooks_memory_switch_off(memory);
        give_back(memory->shared->return_addresses, memory->shared + 1);
        if (memory->holds_lock)
            unlock(memory);
        munmap(memory->shared, MAPPED_BYTES);
    }
    g_free(memory);
}
