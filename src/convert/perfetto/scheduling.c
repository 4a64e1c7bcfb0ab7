/* A core passes through the idle thread between any two threads, since those that ran in between
 * may be out of scope. Perfetto keeps the file's order among events of one instant, so all switches
 * to the idle thread, and all wakes, are written before the switches from it. */
#include "convert/perfetto/scheduling.h"

#include "base/each.h"

#define IDLE_NAME "swapper"
#define IDLE_PRIORITY 120
#define KERNEL_PRIORITY(thread) ((int32_t)(100 + (thread)->priority))
#define IN_HARD_INTERRUPT 8

/* The kernel's numbers for the state in which a thread leaves its core. */
enum {
    LEFT_READY,
    LEFT_ASLEEP,
    LEFT_UNINTERRUPTIBLE
};

static void write_event(Packets *packets, int64_t cpu, Perfetto__KernelEvent *event)
{
    PACKETS_WRITE(packets, .kernel_events =
                               MESSAGE(KernelEvents, kernel_events, .cpu = cpu, .event = event));
}

static bool is_run(const ThreadStateRow *state)
{
    return state->state == THREAD_RUNNING && state->cpu >= 0 && state->span.duration_ns > 0;
}

/* `next` is the thread's next state, or NULL. */
static void write_switch_out(Packets *packets, const ThreadStateRow *run,
                             const ThreadStateRow *next)
{
    const ThreadRow *thread = capture_thread(packets->capture, run->span.lane);
    int64_t state = next && next->state != THREAD_WAITING             ? LEFT_READY
                    : next && next->wait_flags & WAIT_UNINTERRUPTIBLE ? LEFT_UNINTERRUPTIBLE
                                                                      : LEFT_ASLEEP;
    write_event(
        packets, run->cpu,
        MESSAGE(KernelEvent, kernel_event, .time_ns = span_end_ns(&run->span), .tid = thread->tid,
                .context_switch = MESSAGE(
                    Switch, switch, .old_name = packets_text(packets, thread->name),
                    .old_tid = (int32_t)thread->tid, .old_priority = KERNEL_PRIORITY(thread),
                    .old_state = state, .new_name = IDLE_NAME, .new_priority = IDLE_PRIORITY)));
}

static void write_switch_in(Packets *packets, const ThreadStateRow *run)
{
    const ThreadRow *thread = capture_thread(packets->capture, run->span.lane);
    write_event(packets, run->cpu,
                MESSAGE(KernelEvent, kernel_event, .time_ns = run->span.start_ns,
                        .context_switch = MESSAGE(Switch, switch, .old_name = IDLE_NAME,
                                                  .old_priority = IDLE_PRIORITY,
                                                  .new_name = packets_text(packets, thread->name),
                                                  .new_tid = (int32_t)thread->tid,
                                                  .new_priority = KERNEL_PRIORITY(thread))));
}

static void write_wake(Packets *packets, const ThreadStateRow *wait)
{
    const ThreadRow *thread = capture_thread(packets->capture, wait->span.lane);
    bool is_visible = filter_has_thread(packets->filter, wait->waker_thread_id);
    write_event(
        packets, MAX(wait->cpu, 0),
        MESSAGE(KernelEvent, kernel_event, .time_ns = span_end_ns(&wait->span),
                .tid =
                    is_visible ? capture_thread(packets->capture, wait->waker_thread_id)->tid : 0,
                .flags = wait->waker_kind == WAKER_THREAD ? 0 : IN_HARD_INTERRUPT,
                .wake = MESSAGE(Wake, wake, .name = packets_text(packets, thread->name),
                                .tid = (int32_t)thread->tid, .priority = KERNEL_PRIORITY(thread),
                                .cpu = (int32_t)MAX(wait->cpu, 0))));
}

static void write_departures_and_wakes(Packets *packets)
{
    g_autoptr(GHashTable) runs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(Scan) scan = filter_scan(packets->filter, STREAM_THREAD_STATES);
    for (const ThreadStateRow *state; (state = scan_next(scan));) {
        void *thread_id = GSIZE_TO_POINTER(state->span.lane);
        const ThreadStateRow *run = g_hash_table_lookup(runs, thread_id);
        if (run)
            write_switch_out(packets, run, state);
        if (is_run(state))
            g_hash_table_insert(runs, thread_id, g_memdup2(state, sizeof *state));
        else
            g_hash_table_remove(runs, thread_id);
        if (state->state == THREAD_WAITING && state->waker_kind != WAKER_UNKNOWN)
            write_wake(packets, state);
    }
    FOR_EACH_VALUE (const ThreadStateRow, run, runs)
        write_switch_out(packets, run, NULL);
}

void perfetto_write_scheduling(Packets *packets)
{
    write_departures_and_wakes(packets);
    g_autoptr(Scan) scan = filter_scan(packets->filter, STREAM_THREAD_STATES);
    for (const ThreadStateRow *state; (state = scan_next(scan));) {
        if (is_run(state))
            write_switch_in(packets, state);
    }
}
