#include "kernel/helper/gpu.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "protocol/gpu_tracepoints.h"
#include "protocol/perf.h"
#include "protocol/title_gpu.h"

static int open_file(const GpuTracepoint *tracepoint, const char *file)
{
    char path[128];
    snprintf(path, sizeof path, "/sys/kernel/tracing/events/%s/%s/%s", tracepoint->system,
             tracepoint->name, file);
    return open(path, O_RDONLY);
}

static void give(HelperSender *send, HelperDescriptor descriptor_kind, int fd)
{
    if (fd < 0)
        return;
    send((HelperMessage){.descriptor_kind = descriptor_kind}, fd);
    close(fd);
}

static void open_tracepoint(const GpuTracepoint *tracepoint, int cpu_count, HelperSender *send)
{
    char id[32] = "";
    int fd = open_file(tracepoint, "id");
    if (fd < 0)
        return;
    bool has_id = read(fd, id, sizeof id - 1) > 0;
    close(fd);
    struct perf_event_attr attributes = perf_attributes();
    attributes.type = PERF_TYPE_TRACEPOINT;
    attributes.config = strtoull(id, NULL, 10);
    attributes.sample_period = 1;
    attributes.sample_type |= PERF_SAMPLE_RAW;
    bool has_format = false;
    for (int cpu = 0; has_id && cpu < cpu_count; cpu++) {
        fd = perf_open(&attributes, -1, cpu);
        if (fd >= 0 && !has_format)
            give(send, HELPER_GPU_FORMAT, open_file(tracepoint, "format"));
        has_format |= fd >= 0;
        give(send, HELPER_GPU_EVENT, fd);
    }
}

void gpu_open_tracepoints(unsigned long wants, int cpu_count, HelperSender *send)
{
    for (size_t i = 0; i < GPU_TRACEPOINT_COUNT; i++) {
        bool is_paging = gpu_tracepoints[i].kind == GPU_TRACE_MOVE;
        if (wants & (is_paging ? GPU_WANTS_MEMORY : GPU_WANTS_TIMING))
            open_tracepoint(&gpu_tracepoints[i], cpu_count, send);
    }
}
