#include "record/attach.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "os/procfs.h"

#define LISTED_PID_LIMIT 10

bool attach_check(pid_t pid, GError **error)
{
    ProcStat stat;
    if (!procfs_stat_live_process(pid, &stat))
        return error_set(error,
                         "cannot attach to %d: no such process is running; check the pid "
                         "with ps, or use --name",
                         pid);
    pid_t owner = thread_status(pid, "Tgid");
    if (owner != pid)
        return error_set(error, "cannot attach to %d: it is a thread; use --pid %d", pid, owner);
    return true;
}

bool attach_is_owned_by(pid_t pid, uid_t uid)
{
    /* A process that must not be looked into, such as a setuid one, gives this file to root. */
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == uid;
}

bool attach_check_access(pid_t pid, GError **error)
{
    if (geteuid() == 0 || attach_is_owned_by(pid, geteuid()))
        return true;
    g_autofree char *name = attach_name(pid);
    return error_set(error,
                     "cannot attach to %d (%s): it is another user's, or protected; run with "
                     "sudo, or launch it with \"tickscope record -- PROGRAM\"",
                     pid, name);
}

char *attach_name(pid_t pid)
{
    ProcStat stat;
    return procfs_stat_live_process(pid, &stat) ? procfs_program_name(pid, stat.name, false) : NULL;
}

pid_t attach_find(const char *name, GError **error)
{
    g_autoptr(GArray) pids = procfs_processes();
    g_autoptr(GString) list = g_string_new(NULL);
    pid_t found = 0;
    int count = 0;
    FOR_EACH (const pid_t, pid, pids) {
        ProcStat stat;
        if (*pid == getpid() || !procfs_stat_live_process(*pid, &stat))
            continue;
        g_autofree char *program = procfs_program_name(*pid, stat.name, false);
        if (!g_str_equal(program, name) && !g_str_equal(stat.name, name))
            continue;
        found = *pid;
        if (count++ < LISTED_PID_LIMIT)
            g_string_append_printf(list, "%s%d", list->len ? ", " : "", *pid);
    }
    if (count == 0)
        error_set(error,
                  "cannot attach to %s: no process has that name; check it with ps, or "
                  "launch it with \"tickscope record -- PROGRAM\"",
                  name);
    if (count > 1)
        error_set(error,
                  "cannot attach to %s: %d processes have that name (%s); pick one with --pid",
                  name, count, list->str);
    return count == 1 ? found : 0;
}
