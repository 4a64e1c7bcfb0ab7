/* Opens perf events on the title's tree, as an ordinary user may. Each thread that is there at the
 * start gets two for each core, which later threads and processes inherit. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "base/duration.h"
#include "base/error.h"
#include "builder/schedule.h"
#include "record/kernel/perf.h"
#include "record/kernel/perf_records.h"
#include "record/model/process_scan.h"
#include "record/source.h"

/* A sample takes the room of a whole stack copy, however little of it is live. */
#define SAMPLE_RING_BYTES (8 << 20)
#define ALL_SAMPLE_RINGS_BYTES (96 << 20)
#define DEEP_RING_BYTES (512 << 10) /* allowed however many cores there are */
#define SAMPLE_HEAD_BYTES 512       /* registers and kernel frames, typically */
#define LEAST_STACK_COPY_BYTES (4 << 10)

/* A cut stack is lost for certain, and a full ring only under load, so the copy shrinks only when
 * the ring would hold less than this. */
#define LEAST_BUFFERED_NS (4 * MILLISECOND_NS)
#define LEAST_BUFFERED_COUNT 4

/* To make room for samples, a ring of switches may be this many times smaller than theirs. */
#define SWITCH_RING_RATIO_LIMIT 8
#define ATTACH_PASS_LIMIT 8

enum {
    SWITCH_EVENT,
    SAMPLE_EVENT,
    EVENT_KINDS
};

typedef struct PerfSource {
    Session *session;
    PerfRecords records;
    struct perf_event_attr attributes[EVENT_KINDS];
    int event_kinds; /* that are in use */
    int cpu_count;
    GArray *fds; /* first those that own the rings, by core and then kind */
    GPtrArray *rings;
} PerfSource;

static void close_element(void *fd)
{
    close(*(int *)fd);
}

/* Any thread's switch may be among those that were lost. */
static void handle_switch_record(void *context, const struct perf_event_header *header,
                                 const PerfOrigin *origin, const void *body)
{
    PerfRecords *records = context;
    if (header->type == PERF_RECORD_LOST) {
        FOR_EACH_VALUE (Thread, thread, records->builder->registry->threads)
            schedule_forget(thread);
    } else {
        perf_records_handle(records, header, origin, body);
    }
}

/* Steps through the sizes of one core's rings, by kind and largest first, starting from zeros. */
static bool next_ring_sizes(size_t *bytes)
{
    if (bytes[SWITCH_EVENT] >
        MAX(bytes[SAMPLE_EVENT] / SWITCH_RING_RATIO_LIMIT, PERF_RING_LEAST_BYTES)) {
        bytes[SWITCH_EVENT] /= 2;
        return true;
    }
    bytes[SAMPLE_EVENT] = bytes[SAMPLE_EVENT] ? bytes[SAMPLE_EVENT] / 2 : SAMPLE_RING_BYTES;
    while (bytes[SAMPLE_EVENT] * get_nprocs_conf() > ALL_SAMPLE_RINGS_BYTES &&
           bytes[SAMPLE_EVENT] > DEEP_RING_BYTES)
        bytes[SAMPLE_EVENT] /= 2;
    bytes[SWITCH_EVENT] = MAX(bytes[SAMPLE_EVENT] / 2, PERF_RING_LEAST_BYTES);
    return bytes[SAMPLE_EVENT] >= PERF_RING_LEAST_BYTES;
}

static size_t stack_copy_bytes(size_t ring_bytes, int64_t period_ns)
{
    size_t count = MAX(LEAST_BUFFERED_COUNT, period_ns ? LEAST_BUFFERED_NS / period_ns : 0);
    return CLAMP((ssize_t)(ring_bytes / count) - SAMPLE_HEAD_BYTES, LEAST_STACK_COPY_BYTES,
                 PERF_STACK_COPY_BYTES) &
           ~7;
}

static int open_ring_owner(int cpu, size_t size_bytes)
{
    struct perf_event_attr owner = perf_attributes();
    owner.exclude_kernel = owner.watermark = 1;
    owner.wakeup_watermark = size_bytes / 4;
    return perf_open(&owner, 0, cpu);
}

/* Whether the rings from this slot on can be locked as well as those before it. */
static bool rings_fit(const size_t *bytes, int slot)
{
    if (slot == get_nprocs_conf() * EVENT_KINDS)
        return true;
    size_t size_bytes = getpagesize() + bytes[slot % EVENT_KINDS];
    int fd = open_ring_owner(slot / EVENT_KINDS, bytes[slot % EVENT_KINDS]);
    if (fd < 0)
        return rings_fit(bytes, slot + 1);
    void *ring = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    bool fit = ring != MAP_FAILED && rings_fit(bytes, slot + 1);
    if (ring != MAP_FAILED)
        munmap(ring, size_bytes);
    return fit;
}

size_t perf_stack_copy_bytes(const RecordOptions *options)
{
    for (size_t bytes[EVENT_KINDS] = {0}; next_ring_sizes(bytes);) {
        if (rings_fit(bytes, 0))
            return stack_copy_bytes(bytes[SAMPLE_EVENT], sample_period_ns(options));
    }
    return 0;
}

static void choose_attributes(PerfSource *source, const Privileges *privileges,
                              size_t sample_ring_bytes)
{
    const Session *session = source->session;
    int64_t period_ns = sample_period_ns(session->options);
    struct perf_event_attr *switches = &source->attributes[SWITCH_EVENT];
    struct perf_event_attr *samples = &source->attributes[SAMPLE_EVENT];
    *switches = perf_mapping_attributes();
    switches->context_switch = 1;

    *samples = perf_attributes();
    samples->config = PERF_COUNT_SW_CPU_CLOCK;
    samples->sample_period = period_ns;
    samples->sample_type |= PERF_STACK_SAMPLE;
    samples->sample_regs_user = PERF_REGISTER_MASK;
    samples->sample_stack_user = stack_copy_bytes(sample_ring_bytes, period_ns);
    samples->exclude_kernel = samples->exclude_callchain_kernel = !privileges->perf_sees_kernel;

    for (int kind = 0; kind < EVENT_KINDS; kind++) {
        source->attributes[kind].inherit = 1;
        source->attributes[kind].disabled = source->attributes[kind].enable_on_exec =
            session->from_launch;
    }
    source->event_kinds = period_ns ? EVENT_KINDS : SAMPLE_EVENT;
}

/* The rings belong to events of the recorder's own that are never enabled, so they outlive any
 * thread of the title, and the title is not touched until their size is settled. */
static bool map_rings(PerfSource *source, const size_t *ring_bytes)
{
    g_ptr_array_set_size(source->rings, 0);
    g_array_set_size(source->fds, 0);
    for (int cpu = 0; cpu < source->cpu_count; cpu++) {
        for (int kind = 0; kind < source->event_kinds; kind++) {
            bool samples = kind == SAMPLE_EVENT;
            size_t size_bytes = ring_bytes[kind];
            int fd = open_ring_owner(cpu, size_bytes);
            g_array_append_val(source->fds, fd);
            if (fd < 0)
                continue; /* the core is offline */
            PerfRing *ring = perf_ring_new(
                source->session, fd, size_bytes, samples ? "samples" : "scheduling",
                samples ? perf_records_handle : handle_switch_record, &source->records);
            if (!ring)
                return false;
            g_ptr_array_add(source->rings, ring);
        }
    }
    return true;
}

/* Returns 0 or an errno. */
static int follow_thread(PerfSource *source, pid_t tid)
{
    for (int slot = 0; slot < source->cpu_count * source->event_kinds; slot++) {
        int ring_fd = g_array_index(source->fds, int, slot);
        if (ring_fd < 0)
            continue;
        int fd = perf_open(&source->attributes[slot % source->event_kinds], tid,
                           slot / source->event_kinds);
        if (fd < 0)
            return errno;
        g_array_append_val(source->fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) != 0)
            return errno;
    }
    return 0;
}

/* Follows the threads that the registry does not know yet, and counts them. */
static bool follow_process(PerfSource *source, pid_t pid, int *new_count, GError **error)
{
    Session *session = source->session;
    Registry *registry = session->builder->registry;
    g_autoptr(GArray) tids = procfs_threads(pid);
    /* Those born of a followed thread have inherited its events, and the merge tells of them. */
    merge_catch_up(session->merge, clock_now_ns());
    FOR_EACH (const pid_t, tid, tids) {
        int failure = registry_live_thread(registry, *tid) ? ESRCH : follow_thread(source, *tid);
        if (failure == EMFILE)
            return error_set(error,
                             "cannot follow all threads of %d: too many open files; raise "
                             "\"ulimit -n\", or add --elevate",
                             pid);
        if (failure && failure != ESRCH && pid == session->root_pid)
            return error_set(error,
                             "cannot attach to %d: perf_event_open: %s; run with sudo, or "
                             "launch it with \"tickscope record -- PROGRAM\"",
                             pid, g_strerror(failure));
        Process *process = failure ? NULL : process_scan_process(source->session, pid, false);
        ProcStat stat;
        Thread *thread = process ? process_scan_thread(registry, process, *tid, &stat) : NULL;
        if (!thread)
            continue;
        ThreadStateRow state = {.span.start_ns = clock_now_ns(),
                                .state = stat.state == 'R' ? THREAD_RUNNING : THREAD_WAITING,
                                .cpu = -1};
        schedule_enter(session->builder, thread, &state);
        ++*new_count;
    }
    return true;
}

static bool follow_tree(PerfSource *source, GError **error)
{
    Session *session = source->session;
    int new_count = 1;
    if (session->from_launch)
        return follow_process(source, session->root_pid, &new_count, error);
    for (int pass = 0; pass < ATTACH_PASS_LIMIT && new_count > 0; pass++) {
        new_count = 0;
        g_autoptr(GArray) pids = procfs_tree(session->root_pid, session->adopter_pid);
        FOR_EACH (pid_t, pid, pids) {
            if (!follow_process(source, *pid, &new_count, error))
                return false;
        }
    }
    return true;
}

static bool drain(void *state, int64_t watermark_ns G_GNUC_UNUSED)
{
    PerfRecords *records = &((PerfSource *)state)->records;
    builder_lose_tally(records->builder, &records->cut_stacks);
    return false;
}

static void stop(void *state, int64_t end_ns)
{
    PerfSource *source = state;
    drain(state, end_ns);
    g_ptr_array_unref(source->rings);
    g_array_unref(source->fds);
}

static bool start(void *state, Session *session, GError **error)
{
    const Privileges *privileges = session->privileges;
    PerfSource *source = state;
    *source =
        (PerfSource){.session = session,
                     .records = {.builder = session->builder, .cut_stacks.source = "cut stacks"},
                     .cpu_count = get_nprocs_conf(),
                     .fds = g_array_new(FALSE, FALSE, sizeof(int)),
                     .rings = g_ptr_array_new_with_free_func((GDestroyNotify)perf_ring_free)};
    g_array_set_clear_func(source->fds, close_element);

    bool is_mapped = false;
    for (size_t bytes[EVENT_KINDS] = {0}; !is_mapped && next_ring_sizes(bytes);) {
        choose_attributes(source, privileges, bytes[SAMPLE_EVENT]);
        is_mapped = map_rings(source, bytes);
    }
    session->builder->start_ns = clock_now_ns();
    if (is_mapped ? follow_tree(source, error) : perf_ring_refused(error))
        return true;
    stop(source, 0);
    return false;
}

const Source perf_source = {.state_bytes = sizeof(PerfSource),
                            .stands_in_for_bpf = true,
                            .least_access = ACCESS_PERF,
                            .start = start,
                            .drain = drain,
                            .stop = stop};
