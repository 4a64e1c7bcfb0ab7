#include "record/sampler/stops.h"

#include <errno.h>
#include <sys/wait.h>

#include "instrument/patch/setuid.h"

/* A round finds a thread at a random moment, so one sample for each round in which it runs is
 * unbiased. But a thread that is ready looks like one that runs, and rounds can be late. So samples
 * are left out or repeated once they are this many periods away from its true running time. */
#define SLACK_PERIODS 1.5
#define REPEAT_LIMIT 8

/* On a busy machine a stop costs a thread its turn on the core, and takes long. For each such time
 * that stops take, one more period of running passes between them, up to a limit. */
#define SLOW_STOP_NS (250 * MICROSECOND_NS)
#define SKIP_LIMIT 5

#define STRAGGLER_REST_US 100

static double owed_periods(const Observer *observer, const WatchedThread *thread)
{
    return (double)(thread->reading.times.running_ns - thread->sampled_ns) /
           (double)observer->options.period_ns;
}

bool stops_request(Observer *observer, WatchedThread *thread)
{
    WatchedProcess *process = thread->process;
    ProcStat stat;
    if (!observer->takes_samples || !process->wants_stacks || !process->regions ||
        process->is_refused || process->is_32_bit || process->checks_leaks ||
        !thread->reading.times.run_count ||
        owed_periods(observer, thread) <
            1 - SLACK_PERIODS + (double)MIN(thread->stop_ns / SLOW_STOP_NS, SKIP_LIMIT) ||
        !procfs_stat(process->pid, thread->files.tid, &stat) || stat.state != 'R')
        return false;
    /* A held thread waits for the observer, which any other thread may keep from a core. */
    if (stat.priority < 0) {
        observer_report_real_time(observer, process);
        return false;
    }
    thread->core = stat.core;
    int failure = tracee_stop_briefly(&thread->tracee, process->pid, thread->files.tid);
    if (!failure) {
        g_mutex_lock(&observer->lock);
        g_ptr_array_add(observer->stopping, thread);
        g_mutex_unlock(&observer->lock);
        return true;
    }
    /* Another tracer may let go again. */
    TaskCall call;
    failure = task_read_call(&thread->files, &call);
    if (failure == EPERM || failure == EACCES)
        observer_report_refusal(observer, process);
    return false;
}

/* A thread that has been woken but had no core yet stops on its way out of the wait. It has spent
 * no time there that a sample should stand for. */
static bool was_only_woken(const WatchedThread *thread, const TaskTimes *times)
{
    uint64_t number = thread->tracee.registers.system_call;
    return number < SYSTEM_CALL_LIMIT && thread->waits_in[number / 8] >> number % 8 & 1 &&
           times->run_count > thread->reading.times.run_count;
}

static void take_sample(Observer *observer, WatchedThread *thread)
{
    Tracee *tracee = &thread->tracee;
    const struct KernelRegisters *registers = &tracee->registers.kernel;
    Observation *observation = observation_new(thread);
    TaskTimes times = thread->reading.times;
    task_read_times(&thread->files, &times);
    int64_t time_ns = clock_now_ns();
    bool counts = tracee->stop == STOP_INTERRUPT && !was_only_woken(thread, &times);
    if (counts) {
        registers_in_dwarf_order(registers, observation->registers);
        observation->is_32_bit = RUNS_32_BIT_CODE(registers);
        observer_copy_stack(observer, thread, observation);
    }
    if (tracee->stop != STOP_EXEC || !setuid_start_again(tracee))
        tracee_release(tracee);
    tracee->tid = 0;

    thread->stop_count++;
    int64_t stop_ns = MIN(clock_now_ns() - thread->reading.time_ns, 2 * SKIP_LIMIT * SLOW_STOP_NS);
    thread->stop_ns += (stop_ns - thread->stop_ns) / 4;
    thread->reading.time_ns = time_ns;
    thread->reading.times = times;
    thread->reading.is_exact = true;
    observation->reading = thread->reading;
    if (counts) {
        double repeat_count = owed_periods(observer, thread) - SLACK_PERIODS;
        observation->sample_count = 1 + (int)CLAMP(repeat_count, 0, REPEAT_LIMIT);
        observation->core = thread->core;
        thread->sampled_ns += observation->sample_count * observer->options.period_ns;
    }
    observer_report(observer, thread->process, observation);
}

static bool serve_stopped(Observer *observer)
{
    guint count = observer->stopping->len;
    for (guint i = count; i-- > 0;) {
        WatchedThread *thread = observer->stopping->pdata[i];
        Stop stop = tracee_poll(&thread->tracee);
        if (stop == STOP_NONE)
            continue;
        g_mutex_lock(&observer->lock);
        g_ptr_array_remove_index_fast(observer->stopping, i);
        g_mutex_unlock(&observer->lock);
        if (stop == STOP_GONE)
            thread->tracee.tid = 0;
        else
            take_sample(observer, thread);
    }
    return observer->stopping->len < count;
}

void stops_serve(Observer *observer, int64_t deadline_ns)
{
    serve_stopped(observer);
    while (observer->stopping->len > 0 && tracer_await_report(deadline_ns)) {
        if (serve_stopped(observer))
            continue;
        /* It is of a thread that was given up on, or of a dead title that the loop will collect. */
        tracer_release_stragglers();
        g_usleep(STRAGGLER_REST_US);
    }
}

void stops_release_all(Observer *observer)
{
    FOR_EACH_POINTER (WatchedThread, thread, observer->stopping) {
        thread->stop_count++;
        tracee_release(&thread->tracee);
    }
    g_mutex_lock(&observer->lock);
    g_ptr_array_set_size(observer->stopping, 0);
    g_mutex_unlock(&observer->lock);
}

void stops_collect_dead(Observer *observer)
{
    FOR_EACH_POINTER (const WatchedThread, thread, observer->stopping) {
        pid_t tid = thread->files.tid;
        if (tid != thread->files.pid && thread_has_exited(tid))
            waitid(P_PID, tid, &(siginfo_t){0}, WEXITED | WNOHANG | __WALL);
    }
}
