#include "record/jit/leftovers.h"

#include "base/duration.h"
#include "base/each.h"
#include "os/procfs.h"
#include "symbols/jit/code.h"

/* A look reads all of /proc. */
#define LOOK_GAP_NS (100 * MILLISECOND_NS)

typedef struct RuntimeProcess {
    JitCode *code;
    unsigned claimed;
} RuntimeProcess;

struct JitLeftovers {
    const JitSwitches *switches;
    const Launch *launch;
    GHashTable *processes; /* of RuntimeProcess, by pid */
    int64_t looked_ns;
    bool is_handed_over;
};

static void process_free(void *process)
{
    jit_code_free(((RuntimeProcess *)process)->code);
    g_free(process);
}

JitLeftovers *jit_leftovers_new(const JitSwitches *switches, const Launch *launch)
{
    JitLeftovers *leftovers = g_new(JitLeftovers, 1);
    *leftovers = (JitLeftovers){switches, launch,
                                .processes = g_hash_table_new_full(NULL, NULL, NULL, process_free)};
    return leftovers;
}

static void note_process(JitLeftovers *leftovers, pid_t pid)
{
    RuntimeProcess *process = g_hash_table_lookup(leftovers->processes, GINT_TO_POINTER(pid));
    unsigned runtimes = jit_runtimes_of_process(pid);
    if (!runtimes)
        return;
    if (!process) {
        process = g_new(RuntimeProcess, 1);
        *process = (RuntimeProcess){jit_code_new(pid, clock_now_ns()), 0};
        g_hash_table_insert(leftovers->processes, GINT_TO_POINTER(pid), process);
    }
    jit_launch_claim(&leftovers->switches->launch, pid, runtimes, &process->claimed);
}

static void remove_files(const JitLeftovers *leftovers, const RuntimeProcess *process)
{
    jit_code_remove_files(process->code, &leftovers->switches->launch, process->claimed);
}

static gboolean remove_if_gone(void *pid, void *process, void *leftovers)
{
    ProcStat stat;
    if (procfs_stat_live_process(GPOINTER_TO_INT(pid), &stat))
        return false;
    remove_files(leftovers, process);
    return true;
}

void jit_leftovers_look(JitLeftovers *leftovers)
{
    const Launch *launch = leftovers->launch;
    if (!leftovers->switches->launch.runtimes_with_files ||
        clock_now_ns() - leftovers->looked_ns < LOOK_GAP_NS)
        return;
    g_hash_table_foreach_remove(leftovers->processes, remove_if_gone, leftovers);
    g_autoptr(GArray) pids = procfs_tree(launch->exited ? 0 : launch->pid, launch->adopter_pid);
    FOR_EACH (const pid_t, pid, pids)
        note_process(leftovers, *pid);
    leftovers->looked_ns = clock_now_ns();
}

void jit_leftovers_hand_over(JitLeftovers *leftovers)
{
    g_hash_table_foreach_remove(leftovers->processes, remove_if_gone, leftovers);
    g_hash_table_remove_all(leftovers->processes);
    leftovers->is_handed_over = true;
}

void jit_leftovers_free(JitLeftovers *leftovers)
{
    const JitSwitches *switches = leftovers->switches;
    FOR_EACH_VALUE (const RuntimeProcess, process, leftovers->processes)
        remove_files(leftovers, process);
    /* The launched program may have come and gone between two looks. */
    if (!leftovers->is_handed_over && leftovers->launch->pid)
        jit_launch_remove_files(&switches->launch, -1, leftovers->launch->pid,
                                switches->launch.runtimes_launched);
    g_hash_table_unref(leftovers->processes);
    g_free(leftovers);
}
