#include "record/events/adopt.h"

#include <unistd.h>

#include "builder/tasks.h"

Process *title_adopt(Session *session, const TitleConnection *connection)
{
    /* Any user can read a recorder's token, so only its own is believed. */
    if (session->privileges->access == ACCESS_BPF || connection->pid <= 0 ||
        connection->uid != geteuid() || connection->hello.kind != TITLE_HELLO_OFFER)
        return NULL;
    bool is_tree_scope = session->options->scope == SCOPE_TREE;
    bool in_tree = connection->hello.detail == TITLE_RELATION_LAUNCHED ||
                   (connection->hello.detail == TITLE_RELATION_FORKED && is_tree_scope);
    if (is_tree_scope && !in_tree)
        return NULL;

    ProcStat stat;
    if (!procfs_stat(connection->pid, connection->pid, &stat))
        stat = (ProcStat){0};
    Process *process = registry_add_process(session->builder->registry,
                                            &(ProcessFacts){.pid = connection->pid,
                                                            .parent_pid = stat.parent_pid,
                                                            .name = stat.name,
                                                            .in_tree = in_tree,
                                                            .polled = true});
    process->birth = stat.birth_ticks;
    return g_rc_box_acquire(process);
}
