/* Follows the calls that were open before the hooks went in. One is open for as long as its return
 * address, and those of its callers, are still on the stack. Each ends when that was last seen, so
 * it is never charged for time that was not its own. */
#include <errno.h>
#include <sys/uio.h>

#include "record/calls/thread.h"

void hooked_thread_add_early_calls(HookedThread *thread, const EarlyCall *calls, uint32_t count,
                                   uint64_t ticks)
{
    EarlyCalls *early = thread->early = g_new(EarlyCalls, 1);
    *early = (EarlyCalls){.count = count, .open_count = count, .from_ticks = ticks};
    thread->capacity = count + 2;
    thread->calls = g_renew(OpenCall, thread->calls, thread->capacity);
    for (uint32_t index = 0; index < count; index++) {
        early->calls[index] = calls[index];
        early->until_ticks[index] = ticks;
        thread->calls[index + 1] =
            (OpenCall){.number = calls[index].number, .cpu = PROBE_UNKNOWN_CPU};
    }
    thread->depth = thread->early_depth = count;
}

void hooked_thread_check_early_calls(HookedThread *thread, uint64_t ticks)
{
    EarlyCalls *early = thread->early;
    if (!early || !early->open_count || early->is_gone)
        return;
    uint64_t found[EARLY_CALL_LIMIT];
    struct iovec slots[EARLY_CALL_LIMIT];
    for (uint32_t index = 0; index < early->open_count; index++)
        slots[index] = (struct iovec){(void *)early->calls[index].slot, sizeof *found};
    ssize_t size_bytes = process_vm_readv(early->calls->tid, &(struct iovec){found, sizeof found},
                                          1, slots, early->open_count, 0);
    /* Those of a thread that is gone end with it. */
    early->is_gone = size_bytes < 0 && errno == ESRCH;
    for (uint32_t index = 0; index < early->open_count; index++) {
        if (early->is_gone || ((ssize_t)(index * sizeof *found) < size_bytes &&
                               found[index] == early->calls[index].return_address))
            early->until_ticks[index] = ticks;
        else
            early->open_count = index;
    }
}
