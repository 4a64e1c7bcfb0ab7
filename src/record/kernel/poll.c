/* Asks /proc now and then for what only BPF would report as it happens. */
#include "base/duration.h"
#include "record/model/process_scan.h"
#include "record/model/registry.h"
#include "record/source.h"

#define LEAST_INTERVAL_NS (20 * MILLISECOND_NS)
#define LONGEST_INTERVAL_NS (500 * MILLISECOND_NS)

/* Polling takes at most this share of the recorder's time. */
#define REST_PER_WORK 50

typedef struct PollSource {
    Session *session;
    int64_t next_ns;
} PollSource;

static void poll_process(Process *process, void *registry)
{
    if (process->polled)
        process_scan_poll(registry, process);
}

static void poll_policy(void *tid, void *thread, void *registry)
{
    (void)tid;
    if (!((Thread *)thread)->process->polled)
        process_scan_poll_policy(registry, thread);
}

static void poll_all(Session *session)
{
    Registry *registry = session->builder->registry;
    if (session->privileges->access == ACCESS_NONE) {
        g_autoptr(GArray) pids = process_scan_tree(session);
        for (size_t i = 0; i < pids->len; i++)
            process_scan_process(session, g_array_index(pids, pid_t, i), true);
    }
    registry_each_process(registry, poll_process, registry);
    g_hash_table_foreach(registry->threads, poll_policy, registry);
}

static bool drain(void *state, int64_t watermark_ns)
{
    (void)watermark_ns;
    PollSource *source = state;
    int64_t start_ns = clock_now_ns();
    if (start_ns < source->next_ns)
        return false;
    poll_all(source->session);

    /* Most changes come early, so the interval grows with the capture. */
    int64_t now_ns = clock_now_ns();
    int64_t interval_ns = CLAMP((now_ns - source->session->builder->start_ns) / 4,
                                LEAST_INTERVAL_NS, LONGEST_INTERVAL_NS);
    source->next_ns = now_ns + MAX(interval_ns, REST_PER_WORK * (now_ns - start_ns));
    return false;
}

/* A launched process is still a copy of the recorder, and may be gone by the first poll. */
static void name_after_command(Process *process, char **command)
{
    g_free((char *)process->row.name);
    g_free((char *)process->row.command);
    process->row.name = g_path_get_basename(command[0]);
    process->row.command = g_strjoinv(" ", command);
}

static bool start(void *state, Session *session, GError **error G_GNUC_UNUSED)
{
    Process *root = session->privileges->access == ACCESS_NONE
                        ? process_scan_process(session, session->root_pid, true)
                        : NULL;
    if (root && session->from_launch)
        name_after_command(root, session->options->command);
    *(PollSource *)state = (PollSource){.session = session};
    return true;
}

static bool is_wanted(const Session *session)
{
    return session->privileges->access < ACCESS_BPF;
}

const Source poll_source = {
    .state_bytes = sizeof(PollSource), .is_wanted = is_wanted, .start = start, .drain = drain};
