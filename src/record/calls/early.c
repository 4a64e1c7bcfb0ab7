#include "record/calls/early.h"

#include "base/duration.h"
#include "instrument/patch/safe_point.h"

#define PATIENCE_NS SECOND_NS

typedef struct Search {
    ProcessImage *process_image;
    HookFinder *find;
    void *context;
    SafePoints *points;
    GArray *calls;
    EarlyCall call; /* has the thread that is being looked at */
    int call_count; /* of that thread */
} Search;

static void add_call(const Library *library, uint64_t address, uint64_t slot, void *context)
{
    Search *search = context;
    EarlyCall *call = &search->call;
    call->number = search->find(search->context, search->process_image, library, address);
    call->slot = slot;
    if (call->number && search->call_count++ < EARLY_CALL_LIMIT &&
        target_read(search->process_image->target, slot, &call->return_address, sizeof(uint64_t)))
        g_array_append_vals(search->calls, call, 1);
}

static void look_at(Search *search, const Tracee *tracee)
{
    search->call =
        (EarlyCall){.tid = tracee->tid, .own_tid = (pid_t)thread_status(tracee->tid, "NSpid")};
    search->call_count = 0;
    safe_points_each_call(search->points, &tracee->registers, add_call, search);
}

GArray *early_calls_find(ProcessImage *process_image, HookFinder *find, void *context)
{
    g_autoptr(SafePoints) points = safe_points_new(process_image->target);
    Search search = {process_image, find, context, points,
                     .calls = g_array_new(false, false, sizeof(EarlyCall))};
    g_autoptr(GArray) tids = procfs_threads(process_image->target->pid);
    for (guint index = 0; index < tids->len; index++) {
        pid_t tid = g_array_index(tids, pid_t, index);
        Tracee tracee;
        if (tid == process_image->held.tid) {
            look_at(&search, &process_image->held);
        } else if (tracee_seize(&tracee, process_image->target->pid, tid, 0) == 0) {
            tracee_interrupt(&tracee);
            if (tracee_wait_until_held(&tracee, clock_now_ns() + PATIENCE_NS))
                look_at(&search, &tracee);
            tracee_release(&tracee);
        }
    }
    return search.calls;
}
