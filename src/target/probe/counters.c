/* Each thread's performance counters: one group for each class of core, read with rdpmc where the
 * kernel allows that. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "target/probe/counter_sums.h"
#include "target/probe/steps.h"

/* Out of the way of the numbers that a title expects to get, or to dup2 onto. */
#define HIGH_FD 200

static CounterGroup groups[PROBE_THREAD_SLOT_LIMIT * PROBE_PMU_LIMIT];
static uint32_t group_count; /* that may be in use */

static uint32_t groups_per_thread(void)
{
    return probe_live.memory->counter_group_count % (PROBE_PMU_LIMIT + 1);
}

static CounterGroup *groups_of(const ProbeThreadSlot *thread_slot)
{
    return &groups[(thread_slot - probe_live.memory->thread_slots) * PROBE_PMU_LIMIT];
}

/* The title may have closed the descriptor, and opened something else under its number. */
static bool descriptor_is_ours(const CounterGroup *group)
{
    uint64_t id = 0;
    return group->id && SYSTEM_CALL(ioctl, group->fd, PERF_EVENT_IOC_ID, (long)&id) == 0 &&
           id == group->id;
}

static void close_group(CounterGroup *group)
{
    if (descriptor_is_ours(group))
        SYSTEM_CALL(close, group->fd);
    group->id = 0;
    while (group->count > 0)
        SYSTEM_CALL(munmap, (long)group->pages[--group->count], PAGE_BYTES);
}

static void close_groups(CounterGroup *own)
{
    for (int number = 0; number < PROBE_PMU_LIMIT; number++)
        close_group(&own[number]);
}

void counters_close_descriptors(void)
{
    for (CounterGroup *group = groups; group < groups + LOAD(group_count); group++) {
        if (!group->id)
            continue;
        if (descriptor_is_ours(group))
            SYSTEM_CALL(close, group->fd);
        group->id = 0;
    }
}

void counters_close(const ProbeThreadSlot *thread_slot)
{
    if (!probe_live.memory->counter_count || !system_calls_begin())
        return;
    close_groups(groups_of(thread_slot));
    system_calls_end();
}

/* Returns a descriptor, or minus errno. */
static long add_counter(CounterGroup *group, const struct perf_event_attr *all, long leader_fd)
{
    const struct perf_event_attr *attributes = &all[group->count];
    long fd =
        SYSTEM_CALL(perf_event_open, (long)attributes, 0, -1, leader_fd, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return fd;
    long page = SYSTEM_CALL(mmap, 0, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    if (page < 0) {
        SYSTEM_CALL(close, fd);
        return page;
    }
    group->pages[group->count++] = (const void *)page;
    return fd;
}

static long open_group(CounterGroup *group, const struct perf_event_attr *all, uint32_t count)
{
    long leader_fd = add_counter(group, all, -1);
    long result = leader_fd;
    while (result >= 0 && group->count < count) {
        result = add_counter(group, all, leader_fd);
        if (result >= 0)
            SYSTEM_CALL(close, result);
    }
    if (result >= 0)
        result = SYSTEM_CALL(ioctl, leader_fd, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
    if (result >= 0)
        result = group->fd = SYSTEM_CALL(fcntl, leader_fd, F_DUPFD_CLOEXEC, HIGH_FD);
    if (result >= 0)
        SYSTEM_CALL(ioctl, group->fd, PERF_EVENT_IOC_ID, (long)&group->id);
    if (leader_fd >= 0)
        SYSTEM_CALL(close, leader_fd);
    return result;
}

void counters_open(const ProbeThreadSlot *thread_slot)
{
    ProbeMemory *memory = probe_live.memory;
    if (!memory->counter_count)
        return;
    CounterGroup *own = groups_of(thread_slot);
    if (!system_calls_begin()) {
        own->count = 0;
        memory->counter_errno = EPERM;
        return;
    }
    STORE(group_count, PROBE_THREAD_SLOT_LIMIT * PROBE_PMU_LIMIT);
    close_groups(own);
    long result = 0;
    for (uint32_t number = 0; result >= 0 && number < groups_per_thread(); number++)
        result = open_group(&own[number], memory->counters[number], memory->counter_count);
    if (result < 0) {
        close_groups(own);
        memory->counter_errno = -result;
    }
    system_calls_end();
}

/* Returns an errno. */
static int read_descriptors(const CounterGroup *own, CounterValues *counts)
{
    if (!system_calls_begin())
        return EPERM;
    int failure = 0;
    CounterTimes times = {0};
    for (uint32_t number = 0; !failure && number < groups_per_thread(); number++) {
        GroupReading reading;
        if (!descriptor_is_ours(&own[number]))
            failure = EBADF;
        else if (SYSTEM_CALL(read, own[number].fd, (long)&reading, sizeof reading) <= 0)
            failure = EBUSY; /* a pinned group that lost its registers */
        else
            counter_sums_add(counts->values, own->count, &times, &reading);
    }
    system_calls_end();
    return failure ? failure : counter_sums_are_whole(&times) ? 0 : ETIME;
}

bool counters_read(const ProbeThreadSlot *thread_slot, CounterValues *counts)
{
    const CounterGroup *own = groups_of(thread_slot);
    if (!own->count)
        return false;
    counts->count = own->count;
    bool is_read = counter_sums_read_registers(counts->values, own, groups_per_thread());
    int failure = is_read ? 0 : read_descriptors(own, counts);
    if (failure)
        probe_live.memory->counter_errno = failure;
    return !failure;
}
