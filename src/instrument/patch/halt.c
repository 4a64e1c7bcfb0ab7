#include "instrument/patch/halt.h"

#include <errno.h>

#include "arch/context.h"
#include "base/duration.h"
#include "base/error.h"

#define PATIENCE_NS (10 * SECOND_NS)

/* A signal's frame lies no farther than this from its handler's stack pointer. */
#define SCAN_LIMIT_BYTES (256 * 1024)
#define STACK_CHANGE_LIMIT 4

/* Asks the threads that are not yet in `seen` to stop. */
static bool interrupt_newcomers(Halt *halt, pid_t pid, GHashTable *seen, GError **error)
{
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (const pid_t, tid, tids) {
        if (!g_hash_table_add(seen, GINT_TO_POINTER(*tid)))
            continue;
        Tracee tracee;
        int failure = tracee_seize(&tracee, pid, *tid, 0);
        if (failure == ESRCH)
            continue;
        if (failure)
            return tracee_explain_refusal(pid, *tid, failure, error);
        tracee_interrupt(&tracee);
        /* Its call has been cut short, and would stay so if the recorder died before it is held. */
        if (tracee.sleep.start_ns)
            tracee_wait_until_held(&tracee, clock_now_ns());
        g_array_append_val(halt->threads, tracee);
    }
    return true;
}

static bool wait_for_newcomers(Halt *halt, guint first, int64_t deadline_ns, GError **error)
{
    /* The leader comes last, since its death is reported only after all the others'. */
    for (guint i = halt->threads->len; i-- > first;) {
        Tracee *tracee = &g_array_index(halt->threads, Tracee, i);
        if (tracee->stop == STOP_INTERRUPT || tracee->stop == STOP_GROUP ||
            (tracee->stop == STOP_NONE && tracee_wait_until_held(tracee, deadline_ns)))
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

typedef struct Resumption {
    uint64_t pc;
    Tracee *tracee;   /* that stands there; or NULL */
    uint64_t address; /* else, where a signal's frame has it */
} Resumption;

/* Returns the interrupted stack pointer of a handler that runs on another stack, or 0. */
static uint64_t add_signal_frames(GArray *resumptions, const Target *target, uint64_t stack_pointer)
{
    uint64_t start = stack_pointer - stack_pointer % WORD_BYTES;
    const Region *region = ranges_find(target->regions, start);
    size_t size_bytes = MIN(region ? region->range.end - start : SIZE_MAX, SCAN_LIMIT_BYTES);
    g_autofree uint64_t *words = g_malloc(size_bytes);
    size_bytes = target_read_some(target, start, words, size_bytes);
    uint64_t other_stack = 0;
    for (size_t i = 0; i + SAVED_WORD_COUNT <= size_bytes / WORD_BYTES; i++) {
        const uint64_t *saved = words + i;
        if (!are_saved_by_signal(saved))
            continue;
        Resumption resumption = {saved[SAVED_PC], NULL, start + (i + SAVED_PC) * WORD_BYTES};
        g_array_append_val(resumptions, resumption);
        if (saved[SAVED_SP] - start >= size_bytes && !other_stack)
            other_stack = saved[SAVED_SP];
    }
    return other_stack;
}

static void add_thread(GArray *resumptions, const Target *target, Tracee *tracee)
{
    g_array_append_vals(resumptions, &(Resumption){tracee->registers.pc, tracee, 0}, 1);
    uint64_t stack_pointer = tracee->registers.sp;
    for (int i = 0; i < STACK_CHANGE_LIMIT && stack_pointer; i++)
        stack_pointer = add_signal_frames(resumptions, target, stack_pointer);
}

GArray *halt_find_resumptions(Halt *halt, const Target *target, Tracee *held)
{
    GArray *resumptions = g_array_new(FALSE, FALSE, sizeof(Resumption));
    if (held->tid)
        add_thread(resumptions, target, held);
    FOR_EACH (Tracee, tracee, halt->threads)
        add_thread(resumptions, target, tracee);
    return resumptions;
}

void resumptions_move(GArray *resumptions, const Target *target, PcMover *move, void *context)
{
    FOR_EACH (const Resumption, resumption, resumptions) {
        uint64_t pc = move(resumption->pc, context);
        if (pc && resumption->tracee) {
            resumption->tracee->registers.pc = pc;
            tracee_store_registers(resumption->tracee);
        } else if (pc) {
            target_write(target, resumption->address, &pc, sizeof pc);
        }
    }
}
