/* Each thread's performance counters: one group, read with rdpmc where the kernel allows that. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "arch/clock.h"
#include "target/probe/steps.h"

/* Out of the way of the numbers that a title expects to get, or to dup2 onto. */
#define HIGH_FD 200

/* A counter's page keeps it open. Only read(2) needs the leader's descriptor. */
typedef struct Group {
    const struct perf_event_mmap_page *pages[PROBE_COUNTER_LIMIT];
    uint32_t count;
    int fd;
    uint64_t id; /* of the leader; 0 without a descriptor */
} Group;

static Group groups[PROBE_THREAD_SLOT_LIMIT];
static uint32_t group_count; /* that may be in use */

static Group *group_of(const ProbeThreadSlot *thread_slot)
{
    return &groups[thread_slot - probe_live.memory->thread_slots];
}

/* The title may have closed the descriptor, and opened something else under its number. */
static bool descriptor_is_ours(const Group *group)
{
    uint64_t id = 0;
    return group->id && SYSTEM_CALL(ioctl, group->fd, PERF_EVENT_IOC_ID, (long)&id) == 0 &&
           id == group->id;
}

static void close_group(Group *group)
{
    if (descriptor_is_ours(group))
        SYSTEM_CALL(close, group->fd);
    group->id = 0;
    while (group->count > 0)
        SYSTEM_CALL(munmap, (long)group->pages[--group->count], PAGE_BYTES);
}

void counters_close_descriptors(void)
{
    for (Group *group = groups; group < groups + LOAD(group_count); group++) {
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
    close_group(group_of(thread_slot));
    system_calls_end();
}

/* Returns a descriptor, or minus errno. */
static long add_counter(Group *group, long leader_fd)
{
    const struct perf_event_attr *attributes = &probe_live.memory->counters[group->count];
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

static long open_group(Group *group, uint32_t count)
{
    long leader_fd = add_counter(group, -1);
    long result = leader_fd;
    while (result >= 0 && group->count < count) {
        result = add_counter(group, leader_fd);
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
    Group *group = group_of(thread_slot);
    if (!system_calls_begin()) {
        group->count = 0;
        memory->counter_errno = EPERM;
        return;
    }
    STORE(group_count, PROBE_THREAD_SLOT_LIMIT);
    close_group(group);
    long result = open_group(group, memory->counter_count);
    if (result < 0) {
        close_group(group);
        memory->counter_errno = -result;
    }
    system_calls_end();
}

/* As linux/perf_event.h describes it. Fails for a counter that is not in a register now. */
static bool read_register(const struct perf_event_mmap_page *page, uint64_t *value)
{
    uint32_t sequence;
    do {
        sequence = LOAD(page->lock);
        uint32_t index = LOAD(page->index);
        if (!page->cap_user_rdpmc || !index)
            return false;
        unsigned unused_bits = 64 - page->pmc_width;
        int64_t count = (int64_t)(READ_PERFORMANCE_COUNTER((int)index - 1) << unused_bits);
        *value = page->offset + (count >> unused_bits);
        in_order();
    } while (LOAD(page->lock) != sequence);
    return true;
}

/* Returns an errno. */
static int read_descriptor(const Group *group, CounterValues *counts)
{
    if (!system_calls_begin())
        return EPERM;
    int failure = 0;
    if (!descriptor_is_ours(group))
        failure = EBADF;
    else if (SYSTEM_CALL(read, group->fd, (long)counts, sizeof *counts) <= 0)
        failure = EBUSY; /* a pinned group that lost its registers */
    system_calls_end();
    return failure;
}

bool counters_read(const ProbeThreadSlot *thread_slot, CounterValues *counts)
{
    ProbeMemory *memory = probe_live.memory;
    const Group *group = group_of(thread_slot);
    if (!group->count)
        return false;
    counts->count = 0;
    while (counts->count < group->count &&
           read_register(group->pages[counts->count], &counts->values[counts->count]))
        counts->count++;
    if (counts->count == group->count)
        return true;
    int failure = read_descriptor(group, counts);
    if (failure)
        memory->counter_errno = failure;
    return !failure;
}
