#include "record/calls/early.h"

#include "instrument/patch/safe_point.h"

typedef struct Search {
    ProcessImage *process_image;
    HookFinder *find;
    void *context;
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

GArray *early_calls_find(ProcessImage *process_image, HookFinder *find, void *context)
{
    g_autoptr(SafePoints) points = safe_points_new(process_image->target);
    Search search = {process_image, find, context,
                     .calls = g_array_new(false, false, sizeof(EarlyCall))};
    g_autoptr(GArray) tids = procfs_threads(process_image->target->pid);
    FOR_EACH (const pid_t, tid, tids) {
        search.call = (EarlyCall){.tid = *tid, .own_tid = (pid_t)thread_status(*tid, "NSpid")};
        search.call_count = 0;
        safe_points_each_call_of(points, *tid, &process_image->held, add_call, &search);
    }
    return search.calls;
}
