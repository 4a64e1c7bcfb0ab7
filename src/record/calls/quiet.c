#include "record/calls/quiet.h"

#include "base/duration.h"
#include "instrument/patch/safe_point.h"

#define PATIENCE_NS SECOND_NS
#define TRIES 20
#define RETRY_US 10000

typedef struct Look {
    const Library *library;
    bool is_known;
    bool is_inside;
} Look;

static void note_call(const Library *library, uint64_t address, uint64_t slot, void *context)
{
    (void)address;
    (void)slot;
    Look *look = context;
    look->is_known = true;
    look->is_inside |= library == look->library;
}

static bool has_left(ProcessImage *process_image, SafePoints *points, const Library *library,
                     pid_t tid)
{
    Look look = {library, false, false};
    Tracee tracee;
    if (tid == process_image->held.tid) {
        safe_points_each_call(points, &process_image->held.registers, note_call, &look);
    } else if (tracee_seize(&tracee, process_image->target->pid, tid, 0) == 0) {
        tracee_interrupt(&tracee);
        if (tracee_wait_until_held(&tracee, clock_now_ns() + PATIENCE_NS))
            safe_points_each_call(points, &tracee.registers, note_call, &look);
        tracee_release(&tracee);
    }
    return look.is_known ? !look.is_inside : thread_has_exited(tid);
}

bool threads_have_left(ProcessImage *process_image, const Library *library)
{
    g_autoptr(SafePoints) points = safe_points_new(process_image->target);
    g_autoptr(GArray) tids = procfs_threads(process_image->target->pid);
    for (guint index = 0; index < tids->len; index++) {
        pid_t tid = g_array_index(tids, pid_t, index);
        for (int attempt = 1; !has_left(process_image, points, library, tid); attempt++) {
            if (attempt == TRIES)
                return false;
            if (tid == process_image->held.tid)
                tracee_release(&process_image->held);
            g_usleep(RETRY_US);
        }
    }
    return true;
}
