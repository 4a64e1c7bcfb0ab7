/* The observer's copies of stacks and mappings, and its queue to the loop. */
#include <sys/uio.h>

#include "instrument/patch/leak_check.h"
#include "record/sampler/observer.h"
#include "symbols/binary/ranges.h"

/* With a backlog above the first, stacks are dropped. Above the second, rounds are left out. */
#define SHED_LIMIT_BYTES (64 << 20)
#define BACKLOG_LIMIT_BYTES (96 << 20)

/* A library may take the place of another of its size, so mappings are read this often anyway. */
#define REGIONS_AGE_LIMIT_NS (500 * MILLISECOND_NS)

/* A JIT compiler maps code all the time. Following it takes at most this share of a core. */
#define REST_PER_WORK 10

Observation observation_of(const WatchedThread *thread)
{
    Observation observation = {.pid = thread->files.pid,
                               .tid = thread->files.tid,
                               .is_newborn = thread->is_newborn,
                               .reading = thread->reading,
                               .state = thread->status.state,
                               .system_call = -1};
    memcpy(observation.name, thread->status.name, sizeof observation.name);
    return observation;
}

bool observer_flush(Observer *observer)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&observer->lock);
    for (Observation *next; (next = g_queue_peek_head(&observer->backlog));) {
        if (!channel_put(observer->channel, next))
            return false;
        observer->backlog_bytes -= next->size_bytes;
        g_free(g_queue_pop_head(&observer->backlog));
    }
    return true;
}

bool observer_is_full(Observer *observer)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&observer->lock);
    return observer->backlog_bytes > BACKLOG_LIMIT_BYTES;
}

static void enqueue(Observer *observer, Observation *observation)
{
    g_mutex_lock(&observer->lock);
    if (observer->backlog_bytes > SHED_LIMIT_BYTES && observation->has_registers) {
        observation->stack = observation->other_stack = (MemoryCopy){0};
        observation->has_registers = false;
        observation->is_shed = true;
    }
    Observation *packed = observation_pack(observation);
    observer->backlog_bytes += packed->size_bytes;
    g_queue_push_tail(&observer->backlog, packed);
    g_mutex_unlock(&observer->lock);
    observer_flush(observer);
}

static void report_on_process(Observer *observer, const WatchedProcess *process,
                              ObservationKind kind)
{
    enqueue(observer,
            &(Observation){.kind = kind, .pid = process->pid, .reading.time_ns = clock_now_ns()});
}

static void report_code(Observer *observer, const WatchedProcess *process, const Region *region,
                        int64_t time_ns, bool is_followed)
{
    Observation observation = {.kind = OBSERVED_CODE,
                               .pid = process->pid,
                               .region = *region,
                               .is_followed = is_followed,
                               .reading.time_ns = time_ns};
    if (!*region->path)
        observation.region.path = "//anon";
    enqueue(observer, &observation);
}

void observer_report_refusal(Observer *observer, WatchedProcess *process)
{
    if (!process->is_refused)
        report_on_process(observer, process, OBSERVED_REFUSAL);
    process->is_refused = true;
}

void observer_report_real_time(Observer *observer, WatchedProcess *process)
{
    if (!process->has_real_time)
        report_on_process(observer, process, OBSERVED_REAL_TIME);
    process->has_real_time = true;
}

/* A part of anonymous memory is new too: Wine reserves an image before it maps the header. */
static bool is_known(GArray *known, const Region *region)
{
    const Region *old = known ? ranges_find(known, region->range.start) : NULL;
    return old && old->is_code && old->inode == region->inode &&
           old->range.end >= region->range.end &&
           old->range.start - old->file_offset == region->range.start - region->file_offset;
}

void observer_follow_code(Observer *observer, WatchedProcess *process, int64_t code_bytes,
                          uint64_t pc)
{
    int64_t start_ns = clock_now_ns();
    int64_t age_ns = start_ns - process->regions_ns;
    const Region *home = process->regions ? ranges_find(process->regions, pc) : NULL;
    bool has_changed = code_bytes != process->code_bytes || (pc && !(home && home->is_code));
    if (age_ns < process->regions_rest_ns || (!has_changed && age_ns < REGIONS_AGE_LIMIT_NS))
        return;

    int64_t cpu_ns = thread_cpu_time_ns();
    g_autoptr(GArray) regions = maps_read(process->pid);
    if (regions->len == 0)
        return;
    int64_t read_ns = clock_now_ns();
    const Region *last_new = NULL;
    FOR_EACH (const Region, region, regions) {
        if (!region->is_code || is_known(process->regions, region))
            continue;
        if (last_new && observer->options.reports_all)
            report_code(observer, process, last_new, read_ns, true);
        last_new = region;
    }
    if (last_new && observer->options.reports_all)
        report_code(observer, process, last_new, read_ns, false);
    if (last_new && observer->options.stops_threads) {
        process->checks_leaks = process_checks_leaks(process->pid, regions);
        if (process->checks_leaks)
            report_on_process(observer, process, OBSERVED_LEAK_CHECK);
    }

    bool was_32_bit = process->is_32_bit;
    process->is_32_bit = g_array_index(regions, Region, regions->len - 1).range.start <= UINT32_MAX;
    if (process->is_32_bit && !was_32_bit && observer->options.stops_threads)
        report_on_process(observer, process, OBSERVED_32_BIT);
    g_clear_pointer(&process->regions, g_array_unref);
    process->regions = g_steal_pointer(&regions);
    process->code_bytes = code_bytes;
    process->regions_ns = start_ns;
    process->regions_rest_ns =
        MIN(REST_PER_WORK * (thread_cpu_time_ns() - cpu_ns), REGIONS_AGE_LIMIT_NS);
    if (process->regions_rest_ns < 2 * ROUND_NS)
        process->regions_rest_ns = 0;
}

void observer_report(Observer *observer, WatchedProcess *process, Observation *observation)
{
    if (observation->has_registers && observer->options.reports_all)
        observer_follow_code(observer, process, process->code_bytes,
                             observation->registers[REGISTER_PC]);
    enqueue(observer, observation);
}

static bool read_memory(pid_t tid, uint64_t address, void *bytes, size_t size_bytes)
{
    return process_vm_readv(tid, &(struct iovec){bytes, size_bytes}, 1,
                            &(struct iovec){(void *)address, size_bytes}, 1,
                            0) == (ssize_t)size_bytes;
}

#define GO_READ(tid, address, into) read_memory(tid, address, into, sizeof *(into))
#include "protocol/goroutine.h"

/* Copies from `start` to a little past `top`, which may be unknown. */
static MemoryCopy copy_stack(uint8_t *into, pid_t tid, uint64_t start, uint64_t top)
{
    size_t size_bytes =
        top > start ? MIN(top - start + PAGE_BYTES / 8, STACK_COPY_BYTES) : STACK_COPY_BYTES;

    /* The kernel copies up to the first page that is not there. */
    ssize_t count = process_vm_readv(tid, &(struct iovec){into, size_bytes}, 1,
                                     &(struct iovec){(void *)start, size_bytes}, 1, 0);
    return (MemoryCopy){start, into, MAX(count, 0)};
}

void observer_copy_stack(Observer *observer, const WatchedThread *thread, Observation *observation)
{
    pid_t tid = thread->files.tid;
    uint64_t sp = observation->registers[REGISTER_STACK];
    uint64_t top = thread->hint.top;
    struct GoStacks *go = &observation->go;
    /* Only of a thread that is stopped is the thread pointer known. */
    if (thread->hint.runs_go && thread->tracee.tid) {
        uint64_t other = go_stacks_find(tid, thread->tracee.registers.thread_pointer, sp,
                                        observation->registers[REGISTER_FRAME], go);
        bool is_on_goroutine = go_is_on_goroutine(go, sp);
        top = is_on_goroutine ? go->goroutine_high : 0;
        if (other)
            observation->other_stack =
                copy_stack(observer->scratch + STACK_COPY_BYTES, tid, other - RED_ZONE_BYTES,
                           is_on_goroutine ? 0 : go->goroutine_high);
    }
    observation->stack = copy_stack(observer->scratch, tid, sp, top);
    observation->has_registers = true;
}
