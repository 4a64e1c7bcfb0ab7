/* The source of what the kernel's GPU drivers report: tracepoints, and polled fdinfo. */
#include <sys/ioctl.h>

#include "base/duration.h"
#include "builder/tasks.h"
#include "record/gpu/fdinfo.h"
#include "record/gpu/layer.h"
#include "record/kernel/perf_ring.h"
#include "record/model/registry.h"
#include "record/source.h"

#define RING_BYTES (256 << 10)
#define POLL_PERIOD_NS (100 * MILLISECOND_NS)
/* Finding a process's descriptors takes a system call for each that it has. */
#define TREE_SEARCH_PERIOD_NS (500 * MILLISECOND_NS)
#define OTHER_SEARCH_PERIOD_NS (10 * SECOND_NS)
#define SEARCHES_PER_POLL 32

typedef struct Client {
    GPtrArray *paths; /* of the fdinfo of its DRM descriptors */
    Usage *usage;     /* NULL until it has had one */
    int64_t next_search_ns;
    int64_t seen_ns;
} Client;

typedef struct DriverSource {
    Session *session;
    Engines *engines;
    GPtrArray *rings;
    GHashTable *clients; /* by process id; NULL on a machine without a GPU */
    int64_t poll_ns;
    int search_count; /* in this poll */
} DriverSource;

static void client_free(void *value)
{
    Client *client = value;
    g_ptr_array_unref(client->paths);
    g_clear_pointer(&client->usage, usage_free);
    g_free(client);
}

static void read_descriptors(DriverSource *source, Client *client, int64_t process_id)
{
    Session *session = source->session;
    if (!client->usage)
        client->usage = usage_new(session->builder->writer, source->engines, process_id,
                                  gpu_wants(session->options));
    fdinfo_read(client->paths, client->usage);
}

static void poll_process(DriverSource *source, const Process *process)
{
    void *key = GSIZE_TO_POINTER(process->row.id);
    Client *client = g_hash_table_lookup(source->clients, key);
    if (!client) {
        client = g_new0(Client, 1);
        client->paths = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(source->clients, key, client);
    }
    client->seen_ns = source->poll_ns;
    if (source->poll_ns >= client->next_search_ns &&
        (process->row.is_title || source->search_count++ < SEARCHES_PER_POLL)) {
        fdinfo_find(client->paths, process->row.pid);
        client->next_search_ns =
            source->poll_ns + (process->in_tree ? TREE_SEARCH_PERIOD_NS : OTHER_SEARCH_PERIOD_NS);
    }
    if (client->usage || client->paths->len > 0)
        read_descriptors(source, client, process->row.id);
}

static gboolean has_gone(G_GNUC_UNUSED void *key, void *client, void *source)
{
    return ((Client *)client)->seen_ns != ((DriverSource *)source)->poll_ns;
}

static bool drain(void *state, int64_t watermark_ns)
{
    DriverSource *source = state;
    if (!source->clients || watermark_ns - source->poll_ns < POLL_PERIOD_NS)
        return false;
    source->poll_ns = watermark_ns;
    source->search_count = 0;
    FOR_EACH_VALUE (const Process, process, source->session->builder->registry->processes) {
        if (!process->row.end_ns)
            poll_process(source, process);
    }
    g_hash_table_foreach_remove(source->clients, has_gone, source);
    return false;
}

static void stop(void *state, G_GNUC_UNUSED int64_t end_ns)
{
    DriverSource *source = state;
    g_ptr_array_unref(source->rings);
    g_clear_pointer(&source->clients, g_hash_table_unref);
    engines_free(source->engines);
}

/* A raw sample is its size, in four bytes, and then the tracepoint's record. */
static void take_sample(void *context, const struct perf_event_header *header,
                        const PerfOrigin *origin, const void *body)
{
    DriverSource *source = context;
    if (header->type != PERF_RECORD_SAMPLE)
        return;
    const Thread *thread =
        registry_live_thread(source->session->builder->registry, (pid_t)origin->tid);
    EngineCaller caller = {(int64_t)origin->time_ns, thread ? thread->process->row.id : 0,
                           thread ? thread->row.id : 0};
    const uint32_t *size_bytes = body;
    engines_take_record(source->engines, &caller, size_bytes + 1, *size_bytes);
}

static void read_format(Engines *engines, int fd)
{
    g_autoptr(GIOChannel) channel = g_io_channel_unix_new(fd);
    g_autofree char *text = NULL;
    if (g_io_channel_read_to_end(channel, &text, NULL, NULL) == G_IO_STATUS_NORMAL)
        engines_add_format(engines, text);
}

/* The first tracepoint's events get the rings, one for each core, and the others write there. */
static bool start_tracing(DriverSource *source, const Privileges *privileges)
{
    guint format_count = privileges->fds[HELPER_GPU_FORMAT]->len;
    guint event_count = privileges->fds[HELPER_GPU_EVENT]->len;
    for (guint i = 0; i < format_count; i++)
        read_format(source->engines, privileges_fd(privileges, HELPER_GPU_FORMAT, i));
    guint core_count = format_count ? event_count / format_count : 0;
    for (guint i = 0; core_count && i < event_count; i++) {
        int fd = privileges_fd(privileges, HELPER_GPU_EVENT, i);
        if (i < core_count) {
            PerfRing *ring =
                perf_ring_new(source->session, fd, RING_BYTES, "gpu jobs", take_sample, source);
            if (!ring)
                return false;
            g_ptr_array_add(source->rings, ring);
        } else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT,
                         privileges_fd(privileges, HELPER_GPU_EVENT, i % core_count)) != 0) {
            return false;
        }
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    return true;
}

static bool start(void *state, Session *session, GError **error G_GNUC_UNUSED)
{
    const Privileges *privileges = session->privileges;
    DriverSource *source = state;
    *source = (DriverSource){
        .session = session,
        .engines = engines_new(session->builder->writer, gpu_cards_read(DRM_CLASS_FOLDER)),
        .rings = g_ptr_array_new_with_free_func((GDestroyNotify)perf_ring_free)};
    if (g_file_test(DRM_FOLDER, G_FILE_TEST_IS_DIR))
        source->clients = g_hash_table_new_full(NULL, NULL, NULL, client_free);
    if (!start_tracing(source, privileges)) {
        g_ptr_array_set_size(source->rings, 0);
        builder_unavailable(session->builder, FEATURE_GPU_JOBS,
                            "The GPU's single jobs and paging are missing, since the kernel "
                            "would lock no more memory for them; raise \"ulimit -l\".");
        return true;
    }
    g_autofree char *obstacle = engines_explain(source->engines, privileges->access == ACCESS_BPF);
    if (obstacle && source->clients)
        builder_unavailable(session->builder, FEATURE_GPU_JOBS, "%s", obstacle);
    return true;
}

const Source gpu_driver_source = {.state_bytes = sizeof(DriverSource),
                                  .is_wanted = gpu_is_wanted,
                                  .start = start,
                                  .drain = drain,
                                  .stop = stop};
