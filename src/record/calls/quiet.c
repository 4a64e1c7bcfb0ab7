#include "record/calls/quiet.h"

#include "instrument/patch/safe_point.h"

#define TRIES 20
#define RETRY_US 10000

typedef struct Look {
    const Library *library;
    bool is_known;
    bool is_inside;
} Look;

static void note_call(const Library *library, uint64_t address G_GNUC_UNUSED,
                      uint64_t slot G_GNUC_UNUSED, void *context)
{
    Look *look = context;
    look->is_known = true;
    look->is_inside |= library == look->library;
}

static bool has_left(ProcessImage *process_image, SafePoints *points, const Library *library,
                     pid_t tid)
{
    Look look = {library, false, false};
    safe_points_each_call_of(points, tid, &process_image->held, note_call, &look);
    return look.is_known ? !look.is_inside : thread_has_exited(tid);
}

bool threads_have_left(ProcessImage *process_image, const Library *library)
{
    g_autoptr(SafePoints) points = safe_points_new(process_image->target);
    g_autoptr(GArray) tids = procfs_threads(process_image->target->pid);
    FOR_EACH (const pid_t, tid, tids) {
        for (int attempt = 1; !has_left(process_image, points, library, *tid); attempt++) {
            if (attempt == TRIES)
                return false;
            if (*tid == process_image->held.tid)
                tracee_release(&process_image->held);
            g_usleep(RETRY_US);
        }
    }
    return true;
}
