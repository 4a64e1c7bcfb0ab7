#include "record/events/precedence.h"

#include <unistd.h>

#include "builder/tasks.h"

#define ANCESTOR_LIMIT 256

TitleListing title_precedence_listing(const Session *session, uint32_t memory_mb)
{
    const RecordOptions *options = session->options;
    bool yields = options->is_monitor || options->scope != SCOPE_TREE;
    return (TitleListing){.version = TITLE_PROTOCOL_VERSION | (yields ? TITLE_LISTING_YIELDS : 0),
                          .memory_mb = memory_mb,
                          .root_pid = (uint32_t)session->root_pid |
                                      (options->is_monitor ? TITLE_LISTING_MONITOR : 0)};
}

TitlePrecedence title_precedence(const Session *session, const Process *process)
{
    if (!process->in_tree)
        return TITLE_OUTSIDE_TREE;
    return session->options->is_monitor ? TITLE_IN_MONITORED_TREE : TITLE_IN_RECORDED_TREE;
}

static bool is_root_of(const OtherRecorder *recorder, pid_t pid)
{
    pid_t root_pid = (pid_t)(recorder->listing.root_pid & ~TITLE_LISTING_MONITOR);
    if (recorder->listing.pid_namespace == procfs_pid_namespace(getpid()))
        return pid == root_pid;
    return recorder->listing.pid_namespace == procfs_pid_namespace(pid) &&
           thread_status(pid, "NSpid") == root_pid;
}

/* A recorder that launches adopts the orphans of its tree. */
static bool is_in_tree_of(const OtherRecorder *recorder, pid_t pid)
{
    ProcStat stat;
    for (int generation = 0; generation < ANCESTOR_LIMIT && pid > 0; generation++) {
        if (pid == recorder->pid || is_root_of(recorder, pid))
            return true;
        pid = procfs_stat(pid, pid, &stat) ? stat.parent_pid : 0;
    }
    return false;
}

bool title_precedence_is_exceeded(TitlePrecedence own, const GArray *recorders,
                                  const TitleConnection *connection)
{
    FOR_EACH (const OtherRecorder, other, recorders) {
        TitlePrecedence theirs = other->listing.root_pid & TITLE_LISTING_MONITOR
                                     ? TITLE_IN_MONITORED_TREE
                                     : TITLE_IN_RECORDED_TREE;
        bool is_trusted_by_title = other->uid == 0 || other->uid == connection->uid;
        if (theirs > own && is_trusted_by_title && is_in_tree_of(other, connection->pid))
            return true;
    }
    return false;
}
