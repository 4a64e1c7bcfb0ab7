#include "patch/halt.h"

#include <errno.h>

#include "base/duration.h"
#include "base/error.h"

#define PATIENCE_NS (10 * SECOND_NS)

/* Asks the threads that are not yet in `seen` to stop. */
static bool interrupt_newcomers(Halt *halt, pid_t pid, GHashTable *seen, GError **error)
{
    g_autoptr(GArray) tids = process_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (!g_hash_table_add(seen, GINT_TO_POINTER(tid)))
            continue;
        Tracee tracee;
        int failure = tracee_seize(&tracee, pid, tid, 0);
        if (failure == ESRCH)
            continue;
        if (failure)
            return tracee_explain_refusal(pid, tid, failure, error);
        tracee_interrupt(&tracee);
        g_array_append_val(halt->threads, tracee);
    }
    return true;
}

static bool wait_for_newcomers(Halt *halt, guint first, int64_t deadline_ns, GError **error)
{
    /* The leader comes last, since its death is reported only after all the others'. */
    for (guint i = halt->threads->len; i-- > first;) {
        Tracee *tracee = &g_array_index(halt->threads, Tracee, i);
        if (tracee_wait_until_held(tracee, deadline_ns))
            continue;
        if (tracee->stop != STOP_GONE)
            return error_set(error,
                             "cannot hook %d: its thread %d does not stop, being in exec or in a "
                             "wait that cannot be interrupted; try again",
                             tracee->pid, tracee->tid);
        g_array_remove_index(halt->threads, i);
    }
    return true;
}

bool halt_begin(Halt *halt, pid_t pid, const Tracee *held, GError **error)
{
    halt->threads = g_array_new(FALSE, FALSE, sizeof(Tracee));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (held)
        g_hash_table_add(seen, GINT_TO_POINTER(held->tid));

    /* Only a running thread can make another, so a list with no newcomer is complete. */
    int64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    guint seen_count;
    do {
        seen_count = g_hash_table_size(seen);
        guint first = halt->threads->len;
        if (!interrupt_newcomers(halt, pid, seen, error) ||
            !wait_for_newcomers(halt, first, deadline_ns, error)) {
            halt_end(halt);
            return false;
        }
    } while (g_hash_table_size(seen) > seen_count);
    return true;
}

void halt_end(Halt *halt)
{
    for (guint i = halt->threads->len; i--;)
        tracee_release(&g_array_index(halt->threads, Tracee, i));
    g_clear_pointer(&halt->threads, g_array_unref);
}
