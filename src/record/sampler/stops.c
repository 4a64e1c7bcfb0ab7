#include "record/sampler/stops.h"

#include <errno.h>
#include <sys/syscall.h>

#include "instrument/patch/setuid.h"

/* A round finds a thread at a random moment, so one sample for each round in which it runs is
 * unbiased. But a thread that is ready looks like one that runs, and rounds can be late. So samples
 * are left out or repeated once they are this many periods away from its true running time. */
#define SLACK_PERIODS 1.5
#define REPEAT_LIMIT 8

/* A thread that is owed more than this has not been looked at for long. */
#define OWED_LIMIT_NS SECOND_NS

/* A stop takes longer in a virtual machine, and on a busy machine it costs a thread its turn on the
 * core. Stops are spaced so that they hold a thread for at most this share of its running time,
 * unless more than so many periods would then pass between two. */
#define HELD_SHARE 0.0125
#define SPACING_LIMIT 4

/* The observer's sleep and wake would take longer than the stop of a thread on another core. */
#define SPIN_NS (40 * MICROSECOND_NS)

/* How long a round waits for one thread's stop, before it goes on to the next thread. */
#define STOP_PATIENCE_NS (100 * MICROSECOND_NS)

/* The kernel's account of its own time is coarse, so samples may run this far ahead of it. */
#define KERNEL_SLACK_NS (20 * MILLISECOND_NS)
#define KERNEL_CREDIT_LIMIT_NS (100 * MILLISECOND_NS)
#define LEFT_OUT_LIMIT 3

#define FINISH_REST_NS (10 * MILLISECOND_NS)
#define STRAGGLER_REST_US 100

static double owed_periods(const Observer *observer, const WatchedThread *thread)
{
    return (double)(thread->reading.times.running_ns - thread->sampled_ns) /
               (double)observer->options.period_ns -
           thread->dither;
}

/* How many periods of running the next stop stands for. */
static int spacing(const Observer *observer, const WatchedThread *thread)
{
    double allowed_ns = HELD_SHARE * (double)observer->options.period_ns;
    return MIN(1 + (int)((double)thread->stop_ns / allowed_ns), SPACING_LIMIT);
}

/* A thread that has been woken but had no core yet stops on its way out of the wait. It has spent
 * no time there that a sample should stand for. */
static bool was_only_woken(const WatchedThread *thread, const TaskTimes *times)
{
    uint64_t number = thread->tracee.registers.system_call;
    return number < SYSTEM_CALL_LIMIT && thread->waits_in[number / 8] >> number % 8 & 1 &&
           times->run_count > thread->reading.times.run_count;
}

static bool stopped_after_fault(const WatchedThread *thread)
{
    const struct KernelRegisters *registers = &thread->tracee.registers.kernel;
    uint8_t byte = 0;
    return RESUMES_INSTRUCTION(registers) &&
           process_read_memory(thread->files.tid, registers->CODE_POINTER, &byte, 1) &&
           !IS_REPEAT_PREFIX(byte);
}

/* The request for a stop takes microseconds to interrupt another core, and a page fault in that
 * time stops the thread first. So faults would get more than their share, and one is left out if
 * they already have all of the thread's time in the kernel. The next stop stands for it. */
static bool is_surplus_fault(const Observer *observer, WatchedThread *thread)
{
    if (!stopped_after_fault(thread))
        return false;
    if (thread->kernel_credit_ns < -KERNEL_SLACK_NS && thread->left_out_count < LEFT_OUT_LIMIT) {
        thread->left_out_count++;
        return true;
    }
    thread->kernel_credit_ns -=
        (1 + thread->left_out_count) * spacing(observer, thread) * observer->options.period_ns;
    return false;
}

static void count_samples(const Observer *observer, WatchedThread *thread, Observation *observation)
{
    int64_t period_ns = observer->options.period_ns;
    int due_count = (int)(owed_periods(observer, thread) - SLACK_PERIODS) + 1;
    int least_count = spacing(observer, thread) + thread->left_out_count;
    thread->left_out_count = 0;
    observation->sample_count = CLAMP(due_count, least_count, 1 + REPEAT_LIMIT);
    if ((due_count - observation->sample_count) * period_ns > OWED_LIMIT_NS)
        observation->missed_count = due_count - observation->sample_count;
    thread->sampled_ns += (observation->sample_count + observation->missed_count) * period_ns;
    /* Evenly spaced stops would keep step with work that repeats. */
    int periods = spacing(observer, thread);
    thread->dither = periods > 1 ? periods * g_random_double_range(-0.5, 0.5) : 0;
}

static void take_sample(Observer *observer, WatchedThread *thread)
{
    Tracee *tracee = &thread->tracee;
    const struct KernelRegisters *registers = &tracee->registers.kernel;
    Observation observation = observation_of(thread);
    TaskTimes times = thread->reading.times;
    bool is_late = observer->phase != OBSERVER_LOOKING;
    if (!is_late)
        task_read_times(&thread->files, &times);
    int64_t time_ns = clock_now_ns();
    bool counts = !is_late && tracee->stop == STOP_INTERRUPT && !was_only_woken(thread, &times) &&
                  !is_surplus_fault(observer, thread);
    if (counts) {
        registers_in_dwarf_order(registers, observation.registers);
        observation.is_32_bit = RUNS_32_BIT_CODE(registers);
        observer_copy_stack(observer, thread, &observation);
    }
    uint64_t call = tracee->registers.system_call;
    if (call < SYSTEM_CALL_LIMIT && call != SYS_restart_syscall)
        thread->stopped_call = (int32_t)call;
    if (tracee->stop != STOP_EXEC || !setuid_start_again(tracee))
        tracee_release(tracee);
    tracee->tid = 0;
    if (is_late)
        return;

    /* A single slow stop must not raise the average far. */
    int64_t stop_ns = MIN(clock_now_ns() - thread->asked_ns, 2 * thread->stop_ns + SPIN_NS);
    bool was_slow = time_ns - thread->reading.time_ns > STOP_PATIENCE_NS;
    thread->stop_count++;
    thread->reading.time_ns = time_ns;
    thread->reading.times = times;
    thread->reading.is_exact = true;
    observation.reading = thread->reading;
    if (counts) {
        count_samples(observer, thread, &observation);
        observation.core = thread->core;
        thread->last_sp = observation.registers[REGISTER_STACK];
    }
    thread->stop_ns += (stop_ns - thread->stop_ns) / 8;
    /* The stack may pass through a library that was loaded since the round looked. */
    TaskStatus status;
    if (counts && was_slow && task_read_status(&thread->files, &status))
        observer_follow_code(observer, thread->process, status.code_bytes, 0);
    observer_report(observer, thread->process, &observation);
}

static bool serve_stopped(Observer *observer)
{
    guint count = observer->stopping->len;
    for (guint i = count; i-- > 0;) {
        WatchedThread *thread = observer->stopping->pdata[i];
        Stop stop = tracee_poll(&thread->tracee);
        /* A leader's exit is not reported while its process has other threads. */
        if (stop == STOP_NONE && tracer_is_cancelled() && thread_has_exited(thread->tracee.tid))
            stop = STOP_GONE;
        if (stop == STOP_NONE)
            continue;
        g_ptr_array_remove_index_fast(observer->stopping, i);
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

/* After a round's rest the caches are cold, and the first copy of a stack is the slow one. */
static void rehearse_copy(Observer *observer, const WatchedThread *thread)
{
    Observation observation = {.registers[REGISTER_STACK] = thread->last_sp};
    if (thread->last_sp && thread->hint.top)
        observer_copy_stack(observer, thread, &observation);
}

static void await_stop(Observer *observer, const WatchedThread *thread, bool is_elsewhere)
{
    while (is_elsewhere && thread->tracee.tid && clock_now_ns() < thread->asked_ns + SPIN_NS)
        serve_stopped(observer);
    stops_serve(observer, thread->asked_ns + STOP_PATIENCE_NS);
}

bool stops_request(Observer *observer, WatchedThread *thread)
{
    WatchedProcess *process = thread->process;
    ProcStat stat;
    /* A process that becomes the title is owed no samples for the time before. */
    if (!process->wants_stacks)
        thread->sampled_ns = thread->reading.times.running_ns;
    if (!observer->takes_samples || !process->wants_stacks || !process->regions ||
        process->is_refused || process->is_32_bit || process->checks_leaks ||
        !thread->reading.times.run_count ||
        owed_periods(observer, thread) < spacing(observer, thread) - SLACK_PERIODS)
        return false;
    if (thread->core != sched_getcpu())
        rehearse_copy(observer, thread);
    if (!procfs_stat(process->pid, thread->files.tid, &stat) || stat.state != 'R')
        return false;
    thread->core = stat.core;
    thread->kernel_credit_ns = CLAMP(thread->kernel_credit_ns + stat.kernel_ns - thread->kernel_ns,
                                     -KERNEL_CREDIT_LIMIT_NS, KERNEL_CREDIT_LIMIT_NS);
    thread->kernel_ns = stat.kernel_ns;
    CPU_SET(stat.core, &observer->busy_cores);
    /* A held thread waits for the observer, which any other thread may keep from a core. */
    if (stat.priority < 0) {
        observer_report_real_time(observer, process);
        return false;
    }
    int failure = tracee_stop_briefly(&thread->tracee, process->pid, thread->files.tid);
    if (!failure) {
        thread->asked_ns = clock_now_ns();
        g_ptr_array_add(observer->stopping, thread);
        await_stop(observer, thread, stat.core != sched_getcpu());
        return true;
    }
    /* Another tracer may let go again. */
    TaskCall call;
    failure = task_read_call(&thread->files, &call);
    if (failure == EPERM || failure == EACCES)
        observer_report_refusal(observer, process);
    return false;
}

void stops_finish(Observer *observer, int64_t deadline_ns)
{
    while (observer->stopping->len > 0 && clock_now_ns() < deadline_ns)
        stops_serve(observer, clock_now_ns() + FINISH_REST_NS);
}
