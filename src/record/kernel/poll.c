/* Asks /proc now and then for what only BPF would report as it happens. */
#include "base/duration.h"
#include "record/kernel/merge.h"
#include "record/model/process_scan.h"
#include "record/model/registry.h"
#include "record/source.h"

#define LEAST_INTERVAL_NS (20 * MILLISECOND_NS)
#define LONGEST_INTERVAL_NS (500 * MILLISECOND_NS)

/* Polling takes at most this share of a core. */
#define REST_PER_WORK 50

typedef struct PollSource {
    Session *session;
    int64_t next_ns;
} PollSource;

static void poll_all(Session *session)
{
    Registry *registry = session->builder->registry;
    if (session->privileges->access == ACCESS_NONE) {
        /* What the sampler has seen of a thread must be stored before the thread is ended. */
        merge_catch_up(session->merge, clock_now_ns());
        g_autoptr(GArray) pids = procfs_tree(session->root_pid, session->adopter_pid);
        FOR_EACH (pid_t, pid, pids)
            process_scan_process(session, *pid, true);
    }
    g_autoptr(GList) processes = g_hash_table_get_values(registry->processes);
    for (GList *link = processes; link; link = link->next) {
        Process *process = link->data;
        if (process->polled && !process->row.end_ns)
            process_scan_poll(registry, process);
    }
    FOR_EACH_VALUE (Thread, thread, registry->threads) {
        if (!thread->process->polled)
            process_scan_poll_policy(registry, thread);
    }
}

static bool drain(void *state, int64_t watermark_ns G_GNUC_UNUSED)
{
    PollSource *source = state;
    if (clock_now_ns() < source->next_ns)
        return false;
    int64_t used_ns = thread_cpu_time_ns();
    poll_all(source->session);

    /* Most changes come early, so the interval grows with the capture. */
    int64_t now_ns = clock_now_ns();
    int64_t interval_ns = CLAMP((now_ns - source->session->builder->start_ns) / 4,
                                LEAST_INTERVAL_NS, LONGEST_INTERVAL_NS);
    source->next_ns = now_ns + MAX(interval_ns, REST_PER_WORK * (thread_cpu_time_ns() - used_ns));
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

const Source poll_source = {
    .state_bytes = sizeof(PollSource), .stands_in_for_bpf = true, .start = start, .drain = drain};
