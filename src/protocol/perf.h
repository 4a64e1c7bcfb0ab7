/* What every perf event that the recorder reads has in common, whoever opens it. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The start of each sample, and the end of each other record. */
typedef struct PerfOrigin {
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
    uint32_t cpu;
    uint32_t reserved;
} PerfOrigin;

/* A disabled event that counts nothing. */
static inline struct perf_event_attr perf_attributes(void)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .size = sizeof(struct perf_event_attr),
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .sample_id_all = 1,
        .disabled = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

/* As perf_attributes, and reporting executable mappings, names, execs, births and exits. */
static inline struct perf_event_attr perf_mapping_attributes(void)
{
    struct perf_event_attr attributes = perf_attributes();
    attributes.mmap = attributes.mmap2 = attributes.build_id = 1;
    attributes.comm = attributes.comm_exec = attributes.task = 1;
    attributes.exclude_kernel = 1;
    return attributes;
}

static inline int perf_open(const struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}
