/* Turns the names after --pmc into perf events, and tries them before anything is launched. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "os/cores.h"
#include "record/calls/memory.h"

/* libpfm4 would bring its own copy of the kernel's header, which clashes with the real one. */
#define __PERFMON_PERF_EVENT_H__
#include <perfmon/pfmlib_perf_event.h>

/* These happen in the kernel alone, so without it they would always read zero. */
static bool counts_in_kernel(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_SOFTWARE &&
           (attributes->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
            attributes->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

static bool encode(const char *name, struct perf_event_attr *attributes, GError **error)
{
    pfm_perf_encode_arg_t request = {.attr = attributes, .size = sizeof request};
    *attributes = (struct perf_event_attr){0};
    pfm_initialize();
    if (pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &request) != PFM_SUCCESS)
        return error_set(error,
                         "--pmc: this processor has no counter named \"%s\"; use a name from "
                         "\"perf list\", such as cycles, instructions or page-faults",
                         name);
    attributes->size = sizeof *attributes;
    attributes->read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes->exclude_kernel &= !counts_in_kernel(attributes);
    return true;
}

unsigned hooks_counters_encode(char **names, struct perf_event_attr *attributes, GError **error)
{
    unsigned count = g_strv_length(names);
    if (count == 0 || count > PROBE_COUNTER_LIMIT)
        return error_set(error, "--pmc takes from 1 to %d counters, such as cycles,instructions",
                         PROBE_COUNTER_LIMIT);
    for (unsigned index = 0; index < count; index++) {
        if (g_strv_contains((const char *const *)names + index + 1, g_strstrip(names[index])))
            return error_set(error, "--pmc names %s twice; name it once", names[index]);
        if (!encode(names[index], &attributes[index], error))
            return 0;
    }
    /* A group that had to take turns with others could only be estimated. */
    attributes->pinned = true;
    attributes->disabled = true;
    return count;
}

/* Such a counter has the same meaning on each class of core. */
static bool is_generic(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_HARDWARE || attributes->type == PERF_TYPE_HW_CACHE;
}

/* A software counter runs only while its group does, so it too adds up. A raw code is one PMU's. */
unsigned hooks_counters_spread(const char *pmu_folder,
                               struct perf_event_attr groups[][PROBE_COUNTER_LIMIT], unsigned count)
{
    G_STATIC_ASSERT(CORE_CLASS_LIMIT <= PROBE_PMU_LIMIT);
    bool has_generic = false, has_raw = false;
    for (unsigned index = 0; index < count; index++) {
        has_generic |= is_generic(&groups[0][index]);
        has_raw |= !is_generic(&groups[0][index]) && groups[0][index].type != PERF_TYPE_SOFTWARE;
    }
    CoreClass classes[CORE_CLASS_LIMIT];
    unsigned class_count = has_generic && !has_raw ? core_classes_read(pmu_folder, classes) : 0;
    for (unsigned group = class_count; group-- > 0;) {
        for (unsigned index = 0; index < count; index++) {
            struct perf_event_attr attributes = groups[0][index];
            if (is_generic(&attributes))
                attributes.config |= (uint64_t)classes[group].pmu_type << PERF_PMU_TYPE_SHIFT;
            groups[group][index] = attributes;
        }
    }
    return MAX(class_count, 1);
}

static int open_counter(const struct perf_event_attr *attributes, int leader_fd)
{
    return (int)syscall(SYS_perf_event_open, attributes, 0, -1, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

static bool can_count(const struct perf_event_attr *attributes)
{
    int fd = open_counter(attributes, -1);
    return fd >= 0 && close(fd) == 0;
}

static bool explain(const char *name, const struct perf_event_attr *attributes, int failure,
                    GError **error)
{
    if (failure == EACCES || failure == EPERM)
        return error_set(error,
                         "--pmc: this user may not count %s; run \"sudo sysctl "
                         "kernel.perf_event_paranoid=%d\"",
                         name, attributes->exclude_kernel ? 2 : 1);
    if (can_count(attributes))
        return error_set(error,
                         "--pmc: the processor cannot count %s together with the counters "
                         "before it; name fewer",
                         name);
    struct perf_event_attr cycles = {.size = sizeof cycles, .exclude_kernel = true};
    if (attributes->type != PERF_TYPE_SOFTWARE && !can_count(&cycles))
        return error_set(error,
                         "--pmc: %s needs hardware counters, and this machine has none, like "
                         "many virtual machines; software counters such as page-faults and "
                         "task-clock work here",
                         name);
    return error_set(error, "--pmc: this machine cannot count %s (%s); leave it out", name,
                     g_strerror(failure));
}

static bool check_group(char **names, const struct perf_event_attr *attributes, unsigned count,
                        GError **error)
{
    int fds[PROBE_COUNTER_LIMIT];
    unsigned opened = 0;
    while (opened < count &&
           (fds[opened] = open_counter(&attributes[opened], opened ? *fds : -1)) >= 0)
        opened++;
    int failure = errno;
    for (unsigned index = 0; index < opened; index++)
        close(fds[index]);
    return opened == count || explain(names[opened], &attributes[opened], failure, error);
}

bool hooks_counters_check(const RecordOptions *options, GError **error)
{
    if (!options->counters)
        return true;
    struct perf_event_attr groups[PROBE_PMU_LIMIT][PROBE_COUNTER_LIMIT];
    unsigned count = hooks_counters_encode(options->counters, groups[0], error);
    unsigned group_count = hooks_counters_spread(PMU_FOLDER, groups, count);
    for (unsigned group = 0; group < group_count; group++) {
        if (!check_group(options->counters, groups[group], count, error))
            return false;
    }
    return count > 0;
}
