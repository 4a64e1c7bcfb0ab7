#include "record/model/registry.h"

#include "base/duration.h"
#include "record/kernel/merge.h"
#include "record/model/process_scan.h"

/* Event times are converted from another clock, and are this close to the kernel's at worst. */
#define CLOCK_SLACK_NS (20 * MICROSECOND_NS)

Process *registry_claim_process(Session *session, pid_t pid, int64_t time_ns)
{
    /* Its birth may be later than the watermark. */
    if (!registry_live_process(session->builder->registry, pid))
        merge_catch_up(session->merge, clock_now_ns());

    Process *process =
        g_hash_table_lookup(session->builder->registry->processes, GINT_TO_POINTER(pid));
    while (process && process->previous && process->row.start_ns > time_ns + CLOCK_SLACK_NS)
        process = process->previous;
    bool may_be_another = !process || (process->polled && process->row.end_ns);
    if (may_be_another && session->privileges->access != ACCESS_BPF) {
        Process *found = process_scan_process(session, pid, true);
        process = found ? found : process;
    }
    return process ? g_rc_box_acquire(process) : NULL;
}

/* Without BPF, only /proc knows a thread's number in a nested PID namespace. */
static Thread *find_through_proc(Session *session, Process *process, pid_t own_tid)
{
    pid_t pid = process->row.pid;
    ProcStat stat;
    if (process->row.end_ns)
        return NULL;
    if (thread_status(own_tid, "Tgid") == pid && thread_status(own_tid, "NSpid") == own_tid)
        return process_scan_thread(session->builder->registry, process, own_tid, &stat);
    if (thread_status(pid, "NSpid") == pid)
        return NULL;
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (const pid_t, tid, tids) {
        if (thread_status(*tid, "NSpid") == own_tid)
            return process_scan_thread(session->builder->registry, process, *tid, &stat);
    }
    return NULL;
}

Thread *registry_claim_thread(Session *session, Process *process, pid_t own_tid, int64_t time_ns,
                              const char *name)
{
    Thread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(own_tid));
    while (thread && thread->previous && thread->previous->row.end_ns > time_ns + CLOCK_SLACK_NS)
        thread = thread->previous;
    if (thread && thread->row.end_ns && thread->row.end_ns < time_ns - CLOCK_SLACK_NS)
        thread = NULL;
    if (!thread && session->privileges->access != ACCESS_BPF)
        thread = find_through_proc(session, process, own_tid);
    if (!thread)
        thread = registry_add_unseen_thread(session->builder->registry, process, own_tid);
    if (name && !thread->row.name)
        registry_rename_thread(session->builder->registry, thread, name);
    thread->claim_count++;
    return g_rc_box_acquire(thread);
}

void registry_release_thread(Registry *registry, Thread *thread, int64_t ended_ns)
{
    thread->claim_count--;
    if (ended_ns && thread->process->polled)
        registry_end_thread(registry, thread, ended_ns);
    thread_unref(thread);
}

int64_t thread_off_core_ns(Thread *thread, int64_t time_ns, int64_t *valid_until_ns)
{
    return off_core_total_ns(&thread->schedule.off_core, time_ns, valid_until_ns);
}
