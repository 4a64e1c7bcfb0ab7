/* The source of all scheduling and samples in scope: starts, steers and stops the BPF programs. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "record/file_io/file_io.h"
#include "record/kernel/bpf_records.h"
#include "record/kernel/bpf_ring.h"
#include "record/kernel/perf_ring.h"
#include "record/source.h"
#include "record/usdt/hits.h"

/* With its header page, what the kernel lets any user lock for each core. */
#define MAPPING_RING_BYTES (512 << 10)

typedef struct BpfSource {
    Session *session;
    BpfRecords records;
    GPtrArray *bpf_rings;
    GPtrArray *perf_rings;
    uint64_t reported_losses[KERNEL_LOSS_KINDS];
} BpfSource;

static void report_losses(BpfSource *source)
{
    static const char *const names[KERNEL_LOSS_KINDS] = {"scheduling", "samples", "stacks",
                                                         "file I/O", "USDT probes"};
    for (int kind = 0; kind < KERNEL_LOSS_KINDS; kind++) {
        struct KernelLoss *loss = &source->records.control->losses[kind];
        uint64_t count = __atomic_load_n(&loss->count, __ATOMIC_ACQUIRE);
        if (count == source->reported_losses[kind])
            continue;
        int64_t first_ns = __atomic_exchange_n(&loss->first_ns, 0, __ATOMIC_RELAXED);
        builder_lose(source->records.builder, names[kind], 0,
                     first_ns ? first_ns : (int64_t)loss->last_ns, loss->last_ns,
                     count - source->reported_losses[kind]);
        source->reported_losses[kind] = count;
    }
    builder_lose_tally(source->records.builder, &source->records.cut_stacks);
}

/* Until the title appears, any process of the tree may be about to become it. */
static void aim_stacks(const Session *session, struct KernelControl *control)
{
    const Process *title = session->builder->registry->title;
    uint32_t title_pid = title ? title->row.pid : 0;
    uint32_t scope = session->options->stacks_for_all ? KERNEL_STACKS_OF_ALL
                     : title                          ? KERNEL_STACKS_OF_TITLE
                                                      : KERNEL_STACKS_OF_TREE;
    if (control->title_pid != title_pid || control->stack_scope != scope) {
        control->title_pid = title_pid;
        __atomic_store_n(&control->stack_scope, scope, __ATOMIC_RELEASE);
    }
}

static bool drain(void *state, int64_t watermark_ns)
{
    BpfSource *source = state;
    aim_stacks(source->session, source->records.control);
    report_losses(source);
    if (source->records.file_io)
        file_io_drain(source->records.file_io, watermark_ns);
    return false;
}

static void switch_events(const Privileges *privileges, HelperDescriptor descriptor_kind,
                          unsigned long request)
{
    for (size_t i = 0; i < privileges->fds[descriptor_kind]->len; i++)
        ioctl(privileges_fd(privileges, descriptor_kind, i), request, 0);
}

static void stop(void *state, int64_t end_ns)
{
    BpfSource *source = state;
    struct KernelControl *control = source->records.control;
    switch_events(source->session->privileges, HELPER_SAMPLER, PERF_EVENT_IOC_DISABLE);
    switch_events(source->session->privileges, HELPER_MAPPINGS, PERF_EVENT_IOC_DISABLE);
    if (control != MAP_FAILED) {
        control->recording = false;
        report_losses(source);
        source->session->builder->script_control = NULL;
        munmap(control, sizeof *control);
    }
    if (source->records.file_io)
        file_io_finish(source->records.file_io, end_ns);
    if (source->session->usdt)
        usdt_hits_retire_threads(source->session->usdt, end_ns);
    g_ptr_array_unref(source->bpf_rings);
    g_ptr_array_unref(source->perf_rings);
    g_hash_table_unref(source->records.threads);
    g_hash_table_unref(source->records.scripts);
}

static bool map_mapping_rings(BpfSource *source, size_t size_bytes)
{
    Session *session = source->session;
    g_ptr_array_set_size(source->perf_rings, 0);
    for (size_t i = 0; i < source->session->privileges->fds[HELPER_MAPPINGS]->len; i++) {
        PerfRing *ring =
            perf_ring_new(session, privileges_fd(source->session->privileges, HELPER_MAPPINGS, i),
                          size_bytes, "mappings", perf_follow_code, session->builder);
        if (!ring)
            return false;
        g_ptr_array_add(source->perf_rings, ring);
    }
    return true;
}

static bool map_buffers(BpfSource *source, GError **error)
{
    const Privileges *privileges = source->session->privileges;
    source->records.control = mmap(NULL, sizeof(struct KernelControl), PROT_READ | PROT_WRITE,
                                   MAP_SHARED, privileges_fd(privileges, HELPER_CONTROL, 0), 0);
    for (size_t i = 0; i < privileges->fds[HELPER_RING]->len; i++) {
        BpfRing *ring =
            bpf_ring_new(source->session->merge, privileges_fd(privileges, HELPER_RING, i),
                         privileges->ring_bytes, bpf_records_handle, &source->records);
        if (ring)
            g_ptr_array_add(source->bpf_rings, ring);
        if (!ring || source->records.control == MAP_FAILED)
            return error_set(error, "cannot map the kernel's buffers: %s; raise \"ulimit -v\"",
                             g_strerror(errno));
    }
    for (size_t size_bytes = MAPPING_RING_BYTES; size_bytes >= PERF_RING_LEAST_BYTES;
         size_bytes /= 2) {
        if (map_mapping_rings(source, size_bytes))
            return true;
    }
    return perf_ring_refused(error);
}

static bool start(void *state, Session *session, GError **error)
{
    const Privileges *privileges = session->privileges;
    BpfSource *source = state;
    *source = (BpfSource){
        .session = session,
        .records = {.session = session,
                    .builder = session->builder,
                    .frames = session->frames,
                    .options = session->options,
                    .threads =
                        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)thread_unref),
                    .scripts =
                        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref),
                    .cut_stacks.source = "cut stacks"},
        .bpf_rings = g_ptr_array_new_with_free_func((GDestroyNotify)bpf_ring_free),
        .perf_rings = g_ptr_array_new_with_free_func((GDestroyNotify)perf_ring_free)};
    if (!map_buffers(source, error)) {
        stop(source, 0);
        return false;
    }

    struct KernelControl *control = source->records.control;
    session->builder->script_control = &control->scripts;
    control->pid_namespace = procfs_pid_namespace(getpid());
    control->whole_machine = session->options->scope == SCOPE_MACHINE;
    control->root_pid = session->root_pid;
    control->adopter_pid = session->adopter_pid;
    control->switch_stacks = session->options->switch_stacks;
    aim_stacks(session, control);
    if (session->options->file_io)
        source->records.file_io = file_io_new(session->builder, &source->records);

    switch_events(privileges, HELPER_MAPPINGS, PERF_EVENT_IOC_ENABLE);
    switch_events(privileges, HELPER_SAMPLER, PERF_EVENT_IOC_ENABLE);
    session->builder->start_ns = clock_now_ns();
    __atomic_store_n(&control->recording, true, __ATOMIC_RELEASE);
    bpf_records_read_snapshot(&source->records, privileges_fd(privileges, HELPER_SNAPSHOT, 0),
                              privileges_fd(privileges, HELPER_MEMORY, 0));
    return true;
}

const Source bpf_source = {.state_bytes = sizeof(BpfSource),
                           .least_access = ACCESS_BPF,
                           .start = start,
                           .drain = drain,
                           .stop = stop};
