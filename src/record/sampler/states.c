#include "record/sampler/states.h"

#include "base/duration.h"
#include "builder/schedule.h"

/* Shorter absences, such as the stops for samples, split no row until they add up to this. */
#define LEAST_ABSENCE_NS (100 * MICROSECOND_NS)

typedef struct Stretch {
    Builder *builder;
    Thread *thread;
    int64_t at_ns;
    int64_t least_stall_ns; /* a shorter absence may lie elsewhere, so it is no event's stall */
} Stretch;

static void begin(Stretch *stretch, ThreadStateRow row)
{
    const ThreadSchedule *schedule = &stretch->thread->schedule;
    row.span.start_ns = stretch->at_ns;
    row.cpu = -1;
    if (!schedule->known || schedule->open.state != row.state || row.state == THREAD_WAITING)
        schedule_enter(stretch->builder, stretch->thread, &row);
}

static void add(Stretch *stretch, ThreadState state, int64_t duration_ns)
{
    if (duration_ns <= 0)
        return;
    begin(stretch, (ThreadStateRow){.state = state});
    if (duration_ns < stretch->least_stall_ns)
        off_core_return(&stretch->thread->schedule.off_core, stretch->at_ns);
    stretch->at_ns += duration_ns;
}

/* A thread that was there at the attach is taken to have done since then what it does now. Other
 * processes are found later, and may have been born meanwhile. */
static void assume_since_start(Builder *builder, Subject *subject, const Reading *reading,
                               const ThreadStateRow *wait)
{
    bool is_root = subject->pid == builder->options.root_pid;
    Stretch stretch = {builder, subject->thread, is_root ? builder->start_ns : reading->time_ns, 0};
    begin(&stretch, reading->is_waiting ? *wait : (ThreadStateRow){.state = THREAD_RUNNING});
    subject->account = (Account){.until_ns = reading->time_ns,
                                 .running_ns = reading->times.running_ns,
                                 .ready_ns = reading->times.ready_ns,
                                 .wait_count = reading->wait_count,
                                 .run_count = reading->times.run_count,
                                 .is_waiting = reading->is_waiting};
    subject->thread->schedule.accounted_ns = reading->time_ns;
}

/* All that is known of a thread's birth is that its totals must fit after it. */
static void open_account(const Builder *builder, Subject *subject, const Reading *reading)
{
    int64_t born_ns = reading->time_ns - reading->times.running_ns - reading->times.ready_ns;
    bool is_root = subject->tid == builder->options.root_pid;
    subject->account =
        (Account){.until_ns = is_root ? builder->start_ns : MAX(born_ns, builder->start_ns)};
}

/* The kernel adds a time ready only once it is over, and only that tells when a wait ended. */
static bool is_only_woken(const Account *account, const Reading *reading)
{
    return account->is_waiting && !reading->is_exact &&
           reading->times.run_count == account->run_count &&
           reading->times.running_ns == account->running_ns;
}

void states_account(Builder *builder, Subject *subject, const Reading *reading,
                    const ThreadStateRow *wait)
{
    Account *account = &subject->account;
    if (!account->until_ns && !subject->is_newborn) {
        assume_since_start(builder, subject, reading, wait);
        return;
    }
    if (!account->until_ns)
        open_account(builder, subject, reading);
    int64_t last_waiting_ns = account->last_waiting_ns ?: reading->previous_ns;
    account->last_waiting_ns = is_only_woken(account, reading) ? last_waiting_ns : 0;
    if (account->last_waiting_ns)
        return;
    account->run_count = reading->times.run_count;
    Stretch stretch = {builder, subject->thread, account->until_ns, 0};

    /* What does not fit, since the totals lagged, stays owed. An exec may swap them for others. */
    account->running_ns = MIN(account->running_ns, reading->times.running_ns);
    account->ready_ns = MIN(account->ready_ns, reading->times.ready_ns);
    int64_t span_ns = MAX(reading->time_ns - account->until_ns, 0);
    int64_t running_ns = MIN(reading->times.running_ns - account->running_ns, span_ns);
    int64_t ready_ns = MIN(reading->times.ready_ns - account->ready_ns, span_ns - running_ns);
    int64_t rest_ns = span_ns - running_ns - ready_ns;
    account->running_ns += running_ns;
    /* Time ready that still does not fit was given to an earlier wait, and is no part of the next.
     */
    account->ready_ns = reading->is_exact ? reading->times.ready_ns : account->ready_ns + ready_ns;
    int64_t wait_count = reading->wait_count - account->wait_count;
    bool has_unseen_wait = wait_count > reading->is_waiting;

    if (account->is_waiting && reading->is_waiting && !wait_count && !running_ns) {
        /* It is the same wait, whose stack may be new. */
        ThreadStateRow *open = &subject->thread->schedule.open;
        open->stack_id = open->stack_id ? open->stack_id : wait->stack_id;
        open->system_call = open->system_call ? open->system_call : wait->system_call;
        return;
    }

    /* The rest belongs to the waits: the old one until it was last seen, and then all alike. With
     * no wait, a hypervisor took it, or the totals have yet to show it. */
    int share_count = account->is_waiting + has_unseen_wait + reading->is_waiting;
    int64_t seen_ns = account->is_waiting ? last_waiting_ns - account->until_ns : 0;
    seen_ns = CLAMP(seen_ns, 0, rest_ns);
    int64_t share_ns = share_count ? (rest_ns - seen_ns) / share_count : 0;
    if (!share_count && reading->is_exact)
        ready_ns += rest_ns;
    int64_t returned_ns = MIN(account->short_absence_ns, running_ns);
    account->short_absence_ns -= returned_ns;
    running_ns -= returned_ns;
    ready_ns += returned_ns;
    if (!share_count && ready_ns < MIN(LEAST_ABSENCE_NS, running_ns)) {
        account->short_absence_ns += ready_ns;
        running_ns += ready_ns;
        ready_ns = 0;
    }
    if (share_count != 1 || has_unseen_wait || !account->is_waiting)
        stretch.least_stall_ns = ROUND_NS;

    if (account->is_waiting) {
        stretch.at_ns += seen_ns + share_ns;
        /* An event that ran in the uncertain end of a wait is not to be called stalled. */
        off_core_return(&subject->thread->schedule.off_core,
                        stretch.at_ns - (share_count > 1 ? share_ns : 0));
    }
    add(&stretch, THREAD_READY, ready_ns);
    /* The share of an unseen wait may be time ready that has yet to show, so it stays owed. */
    bool adds_wait = has_unseen_wait && reading->is_exact;
    int64_t later_ns = adds_wait ? running_ns / 2 : 0;
    add(&stretch, THREAD_RUNNING, running_ns - later_ns);
    add(&stretch, THREAD_WAITING, adds_wait ? share_ns : 0);
    add(&stretch, THREAD_RUNNING, later_ns);
    begin(&stretch, reading->is_waiting ? *wait : (ThreadStateRow){.state = THREAD_RUNNING});
    if (reading->is_waiting && share_count > 1) {
        off_core_return(&subject->thread->schedule.off_core, stretch.at_ns);
        off_core_leave(&subject->thread->schedule.off_core, reading->time_ns,
                       subject->thread->claim_count > 0);
    }
    account->until_ns = reading->is_waiting ? reading->time_ns : stretch.at_ns;
    subject->thread->schedule.accounted_ns = stretch.at_ns - account->short_absence_ns;
    account->wait_count = reading->wait_count - (has_unseen_wait && !adds_wait);
    account->is_waiting = reading->is_waiting;
}
