#include "record/model/process_scan.h"

#include <sched.h>

#include "base/duration.h"

Process *process_scan_process(Session *session, pid_t pid, bool polled)
{
    Process *process = registry_live_process(session->builder->registry, pid);
    ProcStat stat;
    if (process || !procfs_stat(pid, pid, &stat))
        return process;
    /* A process that has ended stays in /proc until its parent waits for it. */
    process = g_hash_table_lookup(session->builder->registry->processes, GINT_TO_POINTER(pid));
    if (process && process->birth == stat.birth_ticks)
        return process;
    bool in_tree = procfs_in_tree(pid, session->root_pid, session->adopter_pid);
    ProcessFacts facts = {pid, stat.parent_pid, 0, stat.name, in_tree, polled};
    if (!facts.in_tree && session->options->scope == SCOPE_TREE)
        return NULL;
    process = registry_add_process(session->builder->registry, &facts);
    process->birth = stat.birth_ticks;
    return process;
}

static void set_policy(Registry *registry, Thread *thread, const ProcStat *stat)
{
    cpu_set_t cores;
    bool has_cores = sched_getaffinity(thread->row.tid, sizeof cores, &cores) == 0;
    registry_set_policy(registry, thread, stat->priority, has_cores ? cores.__bits : NULL,
                        G_N_ELEMENTS(cores.__bits));
}

Thread *process_scan_thread(Registry *registry, Process *process, pid_t tid, ProcStat *stat)
{
    if (!procfs_stat(process->row.pid, tid, stat) || strchr("ZX", stat->state))
        return NULL;
    Thread *thread = registry_live_thread(registry, tid);
    if (!thread || thread->process != process) {
        pid_t own_tid = thread_status(tid, "NSpid");
        thread = registry_add_thread(registry, process, tid, own_tid > 0 ? own_tid : tid, 0);
    }
    registry_rename_thread(registry, thread, stat->name);
    set_policy(registry, thread, stat);
    return thread;
}

void process_scan_poll_policy(Registry *registry, Thread *thread)
{
    ProcStat stat;
    if (procfs_stat(thread->process->row.pid, thread->row.tid, &stat))
        set_policy(registry, thread, &stat);
}

void process_scan_poll(Registry *registry, Process *process)
{
    pid_t pid = process->row.pid;
    ProcStat stat;
    if (!procfs_stat_live_process(pid, &stat) || stat.birth_ticks != process->birth) {
        registry_end_process(registry, process, clock_now_ns());
        return;
    }
    const Thread *first = registry_live_thread(registry, pid);
    if (!first || g_strcmp0(first->row.name, stat.name) != 0)
        registry_rename_process(registry, process, stat.name, false);

    g_autoptr(GList) known = g_hash_table_get_values(process->threads);
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (pid_t, tid, tids)
        g_hash_table_add(present, process_scan_thread(registry, process, *tid, &stat));
    for (GList *link = known; link; link = link->next) {
        if (!g_hash_table_contains(present, link->data))
            registry_end_thread(registry, link->data, clock_now_ns());
    }
}
