#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "instrument/patch/watchdog.h"
#include "protocol/kernel.h"
#include "record/sampler/stops.h"

/* How long a round waits for one thread's stop, before it goes on to the next thread. */
#define STOP_PATIENCE_NS (100 * MICROSECOND_NS)

/* With very many threads, rounds grow rarer so that they take at most a third of a core. */
#define REST_PER_WORK 2

#define STUCK_NS (20 * MILLISECOND_NS)
#define END_REST_US 200

static void report_exit(Observer *observer, WatchedThread *thread, int64_t time_ns)
{
    Observation *observation = observation_new(thread);
    observation->kind = OBSERVED_EXIT;
    observation->reading.time_ns = time_ns;
    observer_report(observer, thread->process, observation);
    task_files_close(&thread->files);
    thread->process->needs_listing = true;
}

static void list_threads(Observer *observer, WatchedProcess *process)
{
    int64_t now_ns = clock_now_ns();
    g_autoptr(GArray) tids = procfs_threads(process->pid);
    FOR_EACH (const pid_t, tid, tids) {
        if (g_hash_table_contains(process->threads, GINT_TO_POINTER(*tid)))
            continue;
        WatchedThread *thread = g_new0(WatchedThread, 1);
        thread->process = process;
        thread->files = task_files_new(process->pid, *tid);
        if (!task_read_status(&thread->files, &thread->status) ||
            !task_read_times(&thread->files, &thread->reading.times)) {
            task_files_close(&thread->files);
            g_free(thread);
            continue;
        }
        bool is_newborn = observer->options.from_launch || process->listed_ns;
        thread->subject = g_new(Subject, 1);
        *thread->subject = (Subject){.pid = process->pid, .tid = *tid, .is_newborn = is_newborn};
        /* What it ran before its process was found is not made up for. */
        thread->sampled_ns = process->listed_ns ? 0 : thread->reading.times.running_ns;
        g_hash_table_insert(process->threads, GINT_TO_POINTER(*tid), thread);
    }
    process->listed_ns = now_ns;
    process->needs_listing = false;
}

/* Returns false if the thread ran meanwhile. */
static bool copy_wait(Observer *observer, WatchedThread *thread, Observation *observation)
{
    TaskCall call;
    int failure = task_read_call(&thread->files, &call);
    if (failure == EPERM || failure == EACCES)
        observer_report_refusal(observer, thread->process);
    if (failure)
        return failure != EAGAIN;
    observation->is_32_bit = thread->process->is_32_bit;
    if (observation->is_32_bit && call.number >= 0)
        call.number |= KERNEL_CALL_COMPAT | (uint8_t)call.arguments[0]
                                                << KERNEL_CALL_ARGUMENT_SHIFT;
    observation->system_call = call.number;
    if (call.number >= 0 && call.number < SYSTEM_CALL_LIMIT)
        thread->waits_in[call.number / 8] |= 1 << call.number % 8;
    if (observer->options.copies_waits && call.sp) {
        for (int number = 0; number < REGISTER_COUNT; number++)
            observation->registers[number] = REGISTER_UNKNOWN;
        observation->registers[REGISTER_STACK] = call.sp;
        observation->registers[REGISTER_PC] = call.pc;
        observer_copy_stack(observer, thread, observation);
    }
    TaskTimes after;
    return task_read_times(&thread->files, &after) &&
           after.run_count == thread->reading.times.run_count;
}

static void report_reading(Observer *observer, WatchedThread *thread)
{
    WatchedProcess *process = thread->process;
    Observation *observation = observation_new(thread);
    thread->has_wait_stack = process->wants_stacks;
    if (thread->reading.is_waiting && process->wants_stacks && !process->is_refused &&
        !copy_wait(observer, thread, observation)) {
        observation->has_registers = thread->has_wait_stack = false;
        observation->system_call = -1;
    }
    if (observer->options.reports_all || observation->system_call >= 0 ||
        observation->has_registers)
        observer_report(observer, process, observation);
    else
        observation_free(observation);
}

/* Returns false if the thread is gone. */
static bool look_at_thread(Observer *observer, WatchedThread *thread)
{
    WatchedProcess *process = thread->process;
    Reading *last = &thread->reading;
    TaskTimes times;
    if (!task_read_times(&thread->files, &times))
        return false;
    int64_t now_ns = clock_now_ns();
    /* This is all that an idle thread costs. */
    if (last->is_waiting && !memcmp(&times, &last->times, sizeof times) &&
        thread->has_wait_stack == process->wants_stacks) {
        last->time_ns = now_ns;
        return true;
    }
    if (!task_read_status(&thread->files, &thread->status))
        return false;
    /* It may have begun to wait just now. */
    bool is_waiting = thread->status.state != 'R';
    if (is_waiting && !task_read_times(&thread->files, &times))
        return false;
    *last = (Reading){.time_ns = clock_now_ns(),
                      .previous_ns = last->time_ns,
                      .times = times,
                      .wait_count = thread->status.wait_count - thread->stop_count,
                      .is_waiting = is_waiting,
                      .is_exact = is_waiting};
    process->needs_listing |=
        thread->status.thread_count != (int)g_hash_table_size(process->threads);
    if (process->wants_stacks && !process->is_refused)
        observer_follow_code(observer, process, thread->status.code_bytes, 0);
    if (!is_waiting && stops_request(observer, thread))
        stops_serve(observer, clock_now_ns() + STOP_PATIENCE_NS);
    else
        report_reading(observer, thread);
    return true;
}

static void look_at_threads(Observer *observer, WatchedProcess *process, bool only_new)
{
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, process->threads);
    for (WatchedThread *thread; g_hash_table_iter_next(&threads, NULL, (void **)&thread);) {
        stops_serve(observer, 0);
        if (thread->tracee.tid || (only_new && thread->reading.time_ns) ||
            look_at_thread(observer, thread))
            continue;
        report_exit(observer, thread, clock_now_ns());
        g_hash_table_iter_remove(&threads);
    }
}

static void process_free(void *data)
{
    WatchedProcess *process = data;
    g_hash_table_unref(process->threads);
    g_clear_pointer(&process->regions, g_array_unref);
    g_free(process);
}

/* Returns whether the process is gone. */
static gboolean look_at_process(void *pid G_GNUC_UNUSED, void *value, void *observer)
{
    WatchedProcess *process = value;
    look_at_threads(observer, process, false);
    if (process->needs_listing) {
        list_threads(observer, process);
        look_at_threads(observer, process, true);
    }
    return g_hash_table_size(process->threads) == 0;
}

static gboolean take_request(void *pid, void *wants_stacks, void *context)
{
    Observer *observer = context;
    WatchedProcess *process = g_hash_table_lookup(observer->processes, pid);
    if (!process) {
        process = g_new(WatchedProcess, 1);
        *process = (WatchedProcess){.pid = GPOINTER_TO_INT(pid),
                                    .needs_listing = true,
                                    .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
        g_hash_table_insert(observer->processes, pid, process);
    }
    process->wants_stacks = wants_stacks;
    return TRUE;
}

/* Since Linux 6.12, a thread that asks for short turns gets a core sooner when it wakes. */
static void ask_for_short_turns(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0)
        return;
    attributes.runtime_ns = 300 * MICROSECOND_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void rest_until(Observer *observer, int64_t time_ns)
{
    stops_serve(observer, time_ns);
    g_mutex_lock(&observer->lock);
    while (!observer->is_ending && !g_hash_table_size(observer->requests) &&
           g_cond_wait_until(&observer->change, &observer->lock, time_ns / MICROSECOND_NS))
        continue;
    g_mutex_unlock(&observer->lock);
}

static void run_rounds(Observer *observer)
{
    int64_t owed_ns = observer->options.period_ns;
    for (int64_t slot_ns = clock_now_ns(); !g_atomic_int_get(&observer->is_ending);) {
        if (observer->options.stops_threads && watchdog_is_stop_due()) {
            stops_release_all(observer);
            watchdog_stop_again();
        }
        if (observer->options.stops_threads && observer->stopping->len == 0)
            tracer_release_stragglers();
        int64_t start_ns = clock_now_ns();
        observer->takes_samples =
            observer->options.stops_threads && owed_ns >= observer->options.period_ns;
        owed_ns += ROUND_NS - (observer->takes_samples ? observer->options.period_ns : 0);
        int64_t cpu_ns = thread_cpu_time_ns();
        g_mutex_lock(&observer->lock);
        g_hash_table_foreach_remove(observer->requests, take_request, observer);
        g_mutex_unlock(&observer->lock);
        g_hash_table_foreach_remove(observer->processes, look_at_process, observer);
        g_mutex_lock(&observer->lock);
        observer->horizon_ns = start_ns;
        g_mutex_unlock(&observer->lock);

        /* Rounds are a little irregular, so that they keep step with no timer of the title. */
        int64_t work_ns = thread_cpu_time_ns() - cpu_ns;
        slot_ns = CLAMP(slot_ns + ROUND_NS, start_ns + ROUND_NS / 2, start_ns + ROUND_NS);
        slot_ns = MAX(slot_ns, start_ns + (1 + REST_PER_WORK) * work_ns);
        rest_until(observer, slot_ns + g_random_int_range(0, ROUND_NS / 4));
    }
}

static void *observe(void *context)
{
    Observer *observer = context;
    tracer_begin(&observer->is_ending);
    ask_for_short_turns();
    run_rounds(observer);
    stops_release_all(observer);
    if (observer->options.stops_threads)
        watchdog_end();
    observer->takes_samples = false;
    g_hash_table_foreach_remove(observer->processes, look_at_process, observer);
    FOR_EACH_VALUE (WatchedProcess, process, observer->processes) {
        FOR_EACH_VALUE (WatchedThread, thread, process->threads)
            report_exit(observer, thread, INT64_MAX);
    }
    tracer_end();
    g_atomic_int_set(&observer->has_ended, true);
    return NULL;
}

Observer *observer_start(const ObserverOptions *options)
{
    Observer *observer = g_new0(Observer, 1);
    observer->options = *options;
    observer->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    observer->requests = g_hash_table_new(NULL, NULL);
    observer->stopping = g_ptr_array_new();
    g_mutex_init(&observer->lock);
    g_cond_init(&observer->change);
    if (options->stops_threads)
        watchdog_start();
    observer->thread = g_thread_new(SAMPLER_THREAD_NAME, observe, observer);
    return observer;
}

void observer_watch(Observer *observer, pid_t pid, bool wants_stacks)
{
    g_mutex_lock(&observer->lock);
    g_hash_table_insert(observer->requests, GINT_TO_POINTER(pid), GINT_TO_POINTER(wants_stacks));
    g_cond_signal(&observer->change);
    g_mutex_unlock(&observer->lock);
}

int64_t observer_take(Observer *observer, GQueue *queue)
{
    g_mutex_lock(&observer->lock);
    for (GList *link; (link = g_queue_pop_head_link(&observer->observations));)
        g_queue_push_tail_link(queue, link);
    observer->queued_bytes = 0;
    int64_t horizon_ns = observer->horizon_ns;
    if (clock_now_ns() - horizon_ns > STUCK_NS)
        stops_collect_dead(observer);
    g_mutex_unlock(&observer->lock);
    return horizon_ns;
}

void observer_stop(Observer *observer, GQueue *queue)
{
    g_mutex_lock(&observer->lock);
    g_atomic_int_set(&observer->is_ending, true);
    g_cond_signal(&observer->change);
    g_mutex_unlock(&observer->lock);
    for (; !g_atomic_int_get(&observer->has_ended); g_usleep(END_REST_US))
        observer_take(observer, queue);
    g_thread_join(observer->thread);
    observer_take(observer, queue);
    g_hash_table_unref(observer->processes);
    g_hash_table_unref(observer->requests);
    g_ptr_array_unref(observer->stopping);
    g_mutex_clear(&observer->lock);
    g_cond_clear(&observer->change);
    g_free(observer->scratch);
    g_free(observer);
}
