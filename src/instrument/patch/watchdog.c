#include "instrument/patch/watchdog.h"

#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/duration.h"

#define TIMEOUT_NS SECOND_NS
#define REST_US (200 * G_TIME_SPAN_MILLISECOND)

/* A starved or frozen recorder lets the timer expire too. To tell those from a stop, the watchdog's
 * thread keeps a SIGCONT of its own pending, which the kernel discards at any stop signal. */
static struct {
    GThread *thread;
    GMutex lock;
    GCond change;
    bool is_ending;
    GMutex users_lock; /* held while the watchdog starts or ends */
    atomic_int user_count;
    atomic_int idle_count; /* of users that have let go of the title */
    timer_t timer;
    atomic_int continue_count; /* of the SIGCONTs that others have sent */
    atomic_int due_count;      /* a stop is due for as long as that count equals this */
} dog = {.due_count = -1};

static void on_continue(G_GNUC_UNUSED int number)
{
    dog.continue_count++;
}

/* Returns whether the timer had expired. */
static bool set_timer(int64_t timeout_ns)
{
    struct itimerspec after = {.it_value = {timeout_ns / SECOND_NS, timeout_ns % SECOND_NS}};
    struct itimerspec before;
    timer_settime(dog.timer, 0, &after, &before);
    return !before.it_value.tv_sec && !before.it_value.tv_nsec;
}

/* Returns whether a stop signal has come since the last call. */
static bool renew_marker(void)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGCONT);
    bool has_marker = false;
    for (siginfo_t origin; sigtimedwait(&only, &origin, &(struct timespec){0}) > 0;) {
        if (origin.si_code == SI_TIMER)
            continue;
        if (origin.si_pid == getpid())
            has_marker = true;
        else
            dog.continue_count++;
    }
    (void)raise(SIGCONT);
    return !has_marker;
}

static void *watch(G_GNUC_UNUSED void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGCONT};
    event._sigev_un._tid = gettid();
    g_mutex_lock(&dog.lock);
    timer_create(CLOCK_MONOTONIC, &event, &dog.timer);
    set_timer(TIMEOUT_NS);
    renew_marker();
    g_cond_signal(&dog.change);
    for (int seen_count = dog.continue_count; !dog.is_ending;) {
        g_cond_wait_until(&dog.change, &dog.lock, g_get_monotonic_time() + REST_US);
        bool has_expired = set_timer(TIMEOUT_NS);
        if (!has_expired && seen_count == dog.continue_count)
            continue;
        if (renew_marker() && has_expired)
            dog.due_count = seen_count;
        seen_count = dog.continue_count;
    }
    timer_delete(dog.timer);
    g_mutex_unlock(&dog.lock);
    return NULL;
}

void watchdog_start(void)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&dog.users_lock);
    if (dog.user_count++ > 0)
        return;
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = on_continue, .sa_flags = SA_RESTART},
              NULL);
    g_mutex_lock(&dog.lock);
    dog.is_ending = false;
    dog.thread = g_thread_new("tickscope-watch", watch, NULL);
    g_cond_wait(&dog.change, &dog.lock);
    g_mutex_unlock(&dog.lock);
}

void watchdog_end(void)
{
    watchdog_stop_again();
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&dog.users_lock);
    if (--dog.user_count > 0)
        return;
    g_mutex_lock(&dog.lock);
    dog.is_ending = true;
    g_cond_signal(&dog.change);
    g_mutex_unlock(&dog.lock);
    g_clear_pointer(&dog.thread, g_thread_join);
}

bool watchdog_is_stop_due(void)
{
    return dog.due_count == dog.continue_count;
}

void watchdog_stop_again(void)
{
    if (!watchdog_is_stop_due())
        return;
    dog.idle_count++;
    while (watchdog_is_stop_due() && dog.idle_count < dog.user_count)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    g_mutex_lock(&dog.lock);
    set_timer(0);
    if (watchdog_is_stop_due())
        (void)raise(SIGSTOP);
    dog.due_count = -1;
    dog.idle_count--;
    set_timer(TIMEOUT_NS);
    g_mutex_unlock(&dog.lock);
}
