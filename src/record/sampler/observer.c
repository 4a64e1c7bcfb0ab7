#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "protocol/kernel.h"
#include "record/sampler/stops.h"

/* With very many threads, rounds grow rarer so that they take at most a third of a core. */
#define REST_PER_WORK 2

/* How long the end of a capture waits for the threads that have been asked to stop. */
#define END_PATIENCE_NS (100 * MILLISECOND_NS)

static void report_exit(Observer *observer, WatchedThread *thread, int64_t time_ns)
{
    Observation observation = observation_of(thread);
    observation.kind = OBSERVED_EXIT;
    observation.reading.time_ns = time_ns;
    observer_report(observer, thread->process, &observation);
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
        thread->is_newborn = observer->options.from_launch || process->listed_ns;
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
    /* The kernel resumes a timed wait that a stop has interrupted under this name. */
    if (call.number == SYS_restart_syscall && thread->stopped_call)
        call.number = thread->stopped_call;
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
    Observation observation = observation_of(thread);
    thread->has_wait_stack = process->wants_stacks;
    if (thread->reading.is_waiting && process->wants_stacks && !process->is_refused &&
        !copy_wait(observer, thread, &observation)) {
        observation = observation_of(thread);
        thread->has_wait_stack = false;
    }
    if (observer->options.reports_all || observation.system_call >= 0 || observation.has_registers)
        observer_report(observer, process, &observation);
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
    if (is_waiting || !stops_request(observer, thread))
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

static void obey(Observer *observer, const Order *order)
{
    void *key = GINT_TO_POINTER(order->pid);
    WatchedProcess *process = g_hash_table_lookup(observer->processes, key);
    if (order->kind == ORDER_HINT) {
        WatchedThread *thread =
            process ? g_hash_table_lookup(process->threads, GINT_TO_POINTER(order->tid)) : NULL;
        if (thread)
            thread->hint = order->hint;
        return;
    }
    /* An attach's tree has the recorder if the title started that. */
    if (observer->options.stops_threads && (order->pid == getpid() || order->pid == getppid()))
        return;
    if (!process) {
        process = g_new(WatchedProcess, 1);
        *process = (WatchedProcess){.pid = order->pid,
                                    .needs_listing = true,
                                    .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
        g_hash_table_insert(observer->processes, key, process);
    }
    process->wants_stacks = order->wants_stacks;
}

static void take_orders(Observer *observer)
{
    g_mutex_lock(&observer->lock);
    FOR_EACH (const Order, order, observer->orders)
        obey(observer, order);
    g_array_set_size(observer->orders, 0);
    observer->is_order_urgent = false;
    g_mutex_unlock(&observer->lock);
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

/* On the core of a title's thread, all the observer's work would be that thread's loss. */
static void leave_busy_core(Observer *observer)
{
    if (CPU_ISSET(sched_getcpu(), &observer->busy_cores)) {
        cpu_set_t others;
        CPU_XOR(&others, &observer->cores, &observer->busy_cores);
        CPU_AND(&others, &others, &observer->cores);
        sched_setaffinity(0, sizeof others, CPU_COUNT(&others) ? &others : &observer->cores);
    }
    CPU_ZERO(&observer->busy_cores);
}

static void rest_until(Observer *observer, int64_t time_ns)
{
    stops_serve(observer, time_ns);
    g_mutex_lock(&observer->lock);
    while (!observer->is_ending && !observer->is_order_urgent &&
           g_cond_wait_until(&observer->change, &observer->lock, time_ns / MICROSECOND_NS))
        continue;
    g_mutex_unlock(&observer->lock);
}

static void run_rounds(Observer *observer)
{
    int64_t owed_ns = observer->options.period_ns;
    for (int64_t slot_ns = clock_now_ns(); !g_atomic_int_get(&observer->is_ending);) {
        if (observer->options.stops_threads && observer->stopping->len == 0)
            tracer_release_stragglers();
        int64_t start_ns = clock_now_ns();
        observer->takes_samples =
            observer->options.stops_threads && owed_ns >= observer->options.period_ns;
        owed_ns += ROUND_NS - (observer->takes_samples ? observer->options.period_ns : 0);
        int64_t cpu_ns = thread_cpu_time_ns();
        take_orders(observer);
        if (!observer_is_full(observer))
            g_hash_table_foreach_remove(observer->processes, look_at_process, observer);
        if (observer_flush(observer))
            channel_set_horizon(observer->channel, start_ns);
        leave_busy_core(observer);

        /* Rounds are irregular, and each counts from the last, so that they keep step with no timer
         * of the title. */
        int64_t gap_ns = ROUND_NS + g_random_int_range(-ROUND_NS / 4, ROUND_NS / 4);
        int64_t work_ns = thread_cpu_time_ns() - cpu_ns;
        slot_ns = CLAMP(slot_ns + gap_ns, start_ns + ROUND_NS / 2, start_ns + gap_ns);
        slot_ns = MAX(slot_ns, start_ns + (1 + REST_PER_WORK) * work_ns);
        rest_until(observer, slot_ns);
    }
}

static void *observe(void *context)
{
    Observer *observer = context;
    tracer_begin(&observer->is_ending);
    ask_for_short_turns();
    sched_getaffinity(0, sizeof observer->cores, &observer->cores);
    run_rounds(observer);
    stops_finish(observer, clock_now_ns() + END_PATIENCE_NS);
    observer->takes_samples = false;
    g_hash_table_foreach_remove(observer->processes, look_at_process, observer);
    FOR_EACH_VALUE (WatchedProcess, process, observer->processes) {
        FOR_EACH_VALUE (WatchedThread, thread, process->threads)
            report_exit(observer, thread, INT64_MAX);
    }
    observer->phase = OBSERVER_RELEASING;
    stops_finish(observer, INT64_MAX);
    tracer_end();
    observer->phase = OBSERVER_DONE;
    return NULL;
}

Observer *observer_start(const ObserverOptions *options, Channel *channel)
{
    Observer *observer = g_new0(Observer, 1);
    observer->options = *options;
    observer->channel = channel;
    observer->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    observer->scratch = g_malloc(2 * (size_t)STACK_COPY_BYTES);
    observer->orders = g_array_new(FALSE, FALSE, sizeof(Order));
    observer->stopping = g_ptr_array_new();
    g_mutex_init(&observer->lock);
    g_cond_init(&observer->change);
    observer->thread = g_thread_new(SAMPLER_THREAD_NAME, observe, observer);
    return observer;
}

void observer_give(Observer *observer, const Order *order)
{
    g_mutex_lock(&observer->lock);
    g_array_append_vals(observer->orders, order, 1);
    if (order->kind == ORDER_WATCH) {
        observer->is_order_urgent = true;
        g_cond_signal(&observer->change);
    }
    g_mutex_unlock(&observer->lock);
}

void observer_end(Observer *observer)
{
    g_mutex_lock(&observer->lock);
    g_atomic_int_set(&observer->is_ending, true);
    g_cond_signal(&observer->change);
    g_mutex_unlock(&observer->lock);
}

void observer_free(Observer *observer)
{
    g_thread_join(observer->thread);
    g_hash_table_unref(observer->processes);
    g_array_unref(observer->orders);
    g_ptr_array_unref(observer->stopping);
    g_queue_clear_full(&observer->backlog, g_free);
    g_mutex_clear(&observer->lock);
    g_cond_clear(&observer->change);
    g_free(observer->scratch);
    g_free(observer);
}
