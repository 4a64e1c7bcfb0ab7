#include "kernel/helper/file_io.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "file_io.skeleton.h"
#include "protocol/perf.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The first part is needed by the others. */
static const struct Part {
    const char *prefix; /* of the names of the part's programs */
    Feature feature;
    const char *words;
    const char *need;
} parts[] = {
    {"on_call", FEATURE_FILE_IO, "File I/O is unavailable", "5.15 or later"},
    {"on_fault", FEATURE_FILE_FAULTS, "File I/O lacks page faults", "5.17 or later"},
    {"on_ring", FEATURE_RING_REQUESTS, "File I/O lacks io_uring requests",
     "6.0 or later with CONFIG_IO_URING"},
    {"on_drive", FEATURE_DRIVE_REQUESTS, "File I/O lacks drives",
     "5.15 or later with CONFIG_BLOCK"},
};

#define ALL_PARTS ((1U << COUNT(parts)) - 1)

static bool is_in(const struct bpf_program *program, size_t part)
{
    return strncmp(bpf_program__name(program), parts[part].prefix, strlen(parts[part].prefix)) == 0;
}

/* `chosen` has a bit for each part. NULL, with errno, if the kernel refuses any of them. */
static struct file_io *load(const struct bpf_object *timing, uint32_t ring_count,
                            uint32_t ring_bytes, unsigned chosen)
{
    static const char *const shared_maps[] = {"control_map", "rings", "tracked_tasks"};
    struct file_io *programs = file_io__open();
    if (!programs)
        return NULL;
    programs->rodata->ring_count = ring_count;
    programs->rodata->ring_bytes = ring_bytes;
    bpf_map__set_max_entries(programs->maps.scratches, libbpf_num_possible_cpus());
    for (size_t i = 0; i < COUNT(shared_maps); i++)
        bpf_map__reuse_fd(bpf_object__find_map_by_name(programs->obj, shared_maps[i]),
                          bpf_object__find_map_fd_by_name(timing, shared_maps[i]));
    /* Before Linux 6.4, the tracepoint had this name and not the one in the program's section. */
    bpf_program__set_attach_target(programs->progs.on_ring_submit, 0, "io_uring_submit_sqe");

    struct bpf_program *program;
    bpf_object__for_each_program(program, programs->obj)
    {
        for (size_t part = 0; part < COUNT(parts); part++) {
            if (is_in(program, part))
                bpf_program__set_autoload(program, chosen >> part & 1);
        }
    }
    int failure = -file_io__load(programs);
    if (!failure)
        return programs;
    file_io__destroy(programs);
    errno = failure;
    return NULL;
}

static void send_unavailable(size_t part, HelperSender *send)
{
    HelperMessage message = {.descriptor_kind = HELPER_UNAVAILABLE, .feature = parts[part].feature};
    snprintf(message.cause, sizeof message.cause,
             "%s, since the kernel refused the programs (%s); use Linux %s.", parts[part].words,
             strerror(errno), parts[part].need);
    send(message, -1);
}

static bool attach_to_faults(const struct bpf_program *program, uint64_t counter,
                             HelperSender *send)
{
    struct perf_event_attr attributes = perf_attributes();
    attributes.config = counter;
    attributes.sample_period = 1;
    attributes.disabled = 0;
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        int fd = perf_open(&attributes, -1, cpu);
        if (fd < 0 && errno == ENODEV)
            continue; /* the core is offline */
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)) != 0)
            return false;
        send((HelperMessage){.descriptor_kind = HELPER_LINK}, fd);
        close(fd);
    }
    return true;
}

static bool attach_part(const struct file_io *programs, size_t part, HelperSender *send)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, programs->obj)
    {
        if (!is_in(program, part))
            continue;
        bool is_major = program == programs->progs.on_fault_major;
        if (is_major || program == programs->progs.on_fault_minor) {
            if (!attach_to_faults(
                    program,
                    is_major ? PERF_COUNT_SW_PAGE_FAULTS_MAJ : PERF_COUNT_SW_PAGE_FAULTS_MIN, send))
                return false;
            continue;
        }
        struct bpf_link *link = bpf_program__attach(program);
        if (!link)
            return false;
        send((HelperMessage){.descriptor_kind = HELPER_LINK}, bpf_link__fd(link));
    }
    return true;
}

void file_io_attach(const struct bpf_object *timing, uint32_t ring_count, uint32_t ring_bytes,
                    HelperSender *send)
{
    unsigned chosen = ALL_PARTS;
    struct file_io *programs = load(timing, ring_count, ring_bytes, chosen);
    for (size_t part = 0; !programs && part < COUNT(parts) && chosen & 1; part++) {
        struct file_io *trial = load(timing, ring_count, ring_bytes, 1U << part);
        if (!trial) {
            send_unavailable(part, send);
            chosen &= ~(1U << part);
        }
        file_io__destroy(trial);
    }
    if (!programs && chosen & 1 && !(programs = load(timing, ring_count, ring_bytes, chosen)))
        send_unavailable(0, send);
    for (size_t part = 0; programs && part < COUNT(parts); part++) {
        if (chosen >> part & 1 && !attach_part(programs, part, send))
            send_unavailable(part, send);
    }
}
