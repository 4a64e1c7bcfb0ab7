/* The main thread waits once for each kind of thing, inside an event of that name. Whoever it waits
 * for sleeps, and begins only once it is asleep, so load changes no order. */
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <tickscope.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define HOLD_US 30000

static pthread_mutex_t g_world = PTHREAD_MUTEX_INITIALIZER, g_queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t g_passed = PTHREAD_MUTEX_INITIALIZER, g_inheriting, g_robust, *on_heap;
static pthread_rwlock_t g_written = PTHREAD_RWLOCK_INITIALIZER, g_read = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t g_work = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t g_spin;
static pthread_barrier_t g_barrier;
static sem_t g_semaphore, g_never;
static atomic_int ready, has_work, g_event, second_tid;

static void await_sleep(int tid)
{
    char path[64], call[16] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    while (atoi(call) != SYS_futex) {
        usleep(500);
        FILE *file = fopen(path, "r");
        if (!file || !fgets(call, sizeof call, file))
            abort();
        fclose(file);
    }
}

static void keep_main_waiting(void)
{
    ready = 1;
    while (ready != 2)
        usleep(500);
    await_sleep(getpid());
    usleep(HOLD_US);
}

static NOINLINE void *hold_mutex(void *mutex)
{
    pthread_mutex_lock(mutex);
    keep_main_waiting();
    pthread_mutex_unlock(mutex);
    return NULL;
}

static void *write_table(void *lock)
{
    pthread_rwlock_wrlock(lock);
    keep_main_waiting();
    pthread_rwlock_unlock(lock);
    return NULL;
}

static void *read_late(void *lock)
{
    pthread_setname_np(pthread_self(), "Second");
    pthread_rwlock_rdlock(lock);
    second_tid = gettid();
    usleep(HOLD_US / 3);
    while (second_tid)
        usleep(500);
    pthread_rwlock_unlock(lock);
    return NULL;
}

/* The second reader comes late, and leaves last. */
static void *read_table(void *lock)
{
    pthread_t second;
    pthread_rwlock_rdlock(lock);
    keep_main_waiting();
    pthread_create(&second, NULL, read_late, lock);
    while (!second_tid)
        usleep(500);
    pthread_rwlock_unlock(lock);
    second_tid = 0;
    pthread_join(second, NULL);
    return NULL;
}

static void *take_next(void *mutex)
{
    pthread_setname_np(pthread_self(), "Second");
    second_tid = gettid();
    pthread_mutex_lock(mutex);
    usleep(HOLD_US);
    pthread_mutex_unlock(mutex);
    return NULL;
}

/* The second thread is asleep on the mutex before the main thread, and so gets it first. */
static void *pass_mutex(void *mutex)
{
    pthread_t second;
    second_tid = 0;
    pthread_mutex_lock(mutex);
    pthread_create(&second, NULL, take_next, mutex);
    while (!second_tid)
        usleep(500);
    await_sleep(second_tid);
    keep_main_waiting();
    pthread_mutex_unlock(mutex);
    pthread_join(second, NULL);
    return NULL;
}

static void *hold_spin(void *unused)
{
    pthread_spin_lock(&g_spin);
    ready = 1;
    while (ready != 2)
        usleep(500);
    usleep(HOLD_US);
    pthread_spin_unlock(&g_spin);
    return unused;
}

static void *signal_main(void *thing)
{
    keep_main_waiting();
    if (thing == &g_work) {
        has_work = 1;
        pthread_cond_signal(&g_work);
    } else if (thing == &g_semaphore) {
        sem_post(&g_semaphore);
    } else if (thing == &g_barrier) {
        pthread_barrier_wait(&g_barrier);
    } else if (thing == &g_event) {
        g_event = 1;
        syscall(SYS_futex, &g_event, FUTEX_WAKE_PRIVATE, 1);
    }
    return NULL;
}

static void *idle(void *unused)
{
    pthread_setname_np(pthread_self(), "Idle");
    sem_wait(&g_never);
    return unused;
}

static pthread_t helper;

static void begin(const char *name, void *(*run)(void *), void *thing)
{
    ready = 0;
    pthread_create(&helper, NULL, run, thing);
    pthread_setname_np(helper, "First");
    while (!ready)
        usleep(500);
    tickscope_begin(0, name);
    ready = 2;
}

static void end(void)
{
    tickscope_end();
    pthread_join(helper, NULL);
}

static NOINLINE void wait_for_mutex(const char *name, void *(*run)(void *), pthread_mutex_t *mutex)
{
    begin(name, run, mutex);
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    end();
}

static void wait_for_rwlock(const char *name, void *(*run)(void *), pthread_rwlock_t *lock)
{
    begin(name, run, lock);
    pthread_rwlock_wrlock(lock);
    pthread_rwlock_unlock(lock);
    end();
}

static NOINLINE void make_locks(void)
{
    pthread_mutexattr_t inheriting, robust;
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&g_inheriting, &inheriting);
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&g_robust, &robust);
    pthread_mutex_init(on_heap = malloc(sizeof *on_heap), NULL);
    pthread_spin_init(&g_spin, 0);
    pthread_barrier_init(&g_barrier, NULL, 2);
    sem_init(&g_semaphore, 0, 0);
    sem_init(&g_never, 0, 0);
}

int main(void)
{
    make_locks();
    pthread_create(&helper, NULL, idle, NULL);
    wait_for_mutex("mutex", hold_mutex, &g_world);
    wait_for_mutex("inheriting", hold_mutex, &g_inheriting);
    wait_for_mutex("robust", hold_mutex, &g_robust);
    wait_for_mutex("heap", hold_mutex, on_heap);
    wait_for_rwlock("writer", write_table, &g_written);
    wait_for_rwlock("readers", read_table, &g_read);
    wait_for_mutex("passed", pass_mutex, &g_passed);

    begin("spin", hold_spin, NULL);
    pthread_spin_lock(&g_spin);
    pthread_spin_unlock(&g_spin);
    end();

    begin("condition", signal_main, &g_work);
    pthread_mutex_lock(&g_queue);
    while (!has_work)
        pthread_cond_wait(&g_work, &g_queue);
    pthread_mutex_unlock(&g_queue);
    end();

    begin("semaphore", signal_main, &g_semaphore);
    sem_wait(&g_semaphore);
    end();

    begin("barrier", signal_main, &g_barrier);
    pthread_barrier_wait(&g_barrier);
    end();

    begin("futex", signal_main, &g_event);
    while (!g_event)
        syscall(SYS_futex, &g_event, FUTEX_WAIT_PRIVATE, 0, NULL);
    end();

    begin("join", signal_main, NULL);
    pthread_join(helper, NULL);
    tickscope_end();
}
