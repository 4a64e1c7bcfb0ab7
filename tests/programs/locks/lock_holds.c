/* Uses locks in every way that a hook could get wrong, and prints what each call returned.
 * With "deadlock", two threads wait for each other until stdin ends.
 * With "early", it waits once, as soon as it starts. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define THREAD_COUNT 4
#define ROUND_COUNT 5000
#define SHOW(call) printf("%s = %d\n", #call, call)

static pthread_mutex_t g_counter = PTHREAD_MUTEX_INITIALIZER, g_left = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t g_right = PTHREAD_MUTEX_INITIALIZER, g_queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t g_recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t g_checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP, g_robust;
static pthread_rwlock_t g_table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t g_never = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t g_spin;
static pthread_barrier_t barrier;
static int by_mutex, by_spin, by_writers;

static void *count(void *unused)
{
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < ROUND_COUNT; i++) {
        pthread_mutex_lock(&g_counter);
        by_mutex++;
        pthread_mutex_unlock(&g_counter);
        pthread_spin_lock(&g_spin);
        by_spin++;
        pthread_spin_unlock(&g_spin);
        if (i % 2) {
            pthread_rwlock_rdlock(&g_table);
        } else {
            pthread_rwlock_wrlock(&g_table);
            by_writers++;
        }
        pthread_rwlock_unlock(&g_table);
    }
    return unused;
}

static void *meddle(void *unused)
{
    struct timespec soon;
    clock_gettime(CLOCK_MONOTONIC, &soon);
    soon.tv_nsec += 5000000;
    soon.tv_sec += soon.tv_nsec / 1000000000;
    soon.tv_nsec %= 1000000000;
    SHOW(pthread_mutex_unlock(&g_checked));
    SHOW(pthread_mutex_trylock(&g_checked));
    SHOW(pthread_mutex_clocklock(&g_checked, CLOCK_MONOTONIC, &soon));
    SHOW(pthread_mutex_lock(&g_robust));
    return unused;
}

static void unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);
}

static void *await_cancel(void *unused)
{
    pthread_mutex_lock(&g_queue);
    pthread_cleanup_push(unlock, &g_queue);
    for (;;)
        pthread_cond_wait(&g_never, &g_queue);
    pthread_cleanup_pop(1);
    return unused;
}

static void *cross(void *first)
{
    pthread_setname_np(pthread_self(), first == &g_left ? "Left" : "Right");
    pthread_mutex_lock(first);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(first == &g_left ? &g_right : &g_left);
    return NULL;
}

static void use_oddly(void)
{
    pthread_t thread;
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&g_robust, &robust);
    SHOW(pthread_mutex_lock(&g_recursive));
    SHOW(pthread_mutex_trylock(&g_recursive));
    SHOW(pthread_mutex_unlock(&g_recursive));
    SHOW(pthread_mutex_lock(&g_checked));
    SHOW(pthread_mutex_lock(&g_checked));
    pthread_create(&thread, NULL, meddle, NULL);
    pthread_join(thread, NULL);
    SHOW(pthread_mutex_unlock(&g_checked));
    SHOW(pthread_mutex_unlock(&g_recursive));
    SHOW(pthread_mutex_lock(&g_robust));
    SHOW(pthread_mutex_consistent(&g_robust));
    SHOW(pthread_mutex_unlock(&g_robust));

    pthread_create(&thread, NULL, await_cancel, NULL);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    SHOW(pthread_mutex_trylock(&g_queue));
    SHOW(pthread_mutex_unlock(&g_queue));

    int status;
    if (fork() == 0)
        _exit(pthread_mutex_lock(&g_counter) || pthread_mutex_unlock(&g_counter));
    wait(&status);
    SHOW(status);
}

int main(int argument_count, char **arguments)
{
    pthread_t threads[THREAD_COUNT];
    if (argument_count > 1 && strcmp(arguments[1], "deadlock") == 0) {
        pthread_barrier_init(&barrier, NULL, 2);
        pthread_create(&threads[0], NULL, cross, &g_left);
        pthread_create(&threads[1], NULL, cross, &g_right);
        return getchar() != EOF;
    }
    if (argument_count > 1 && strcmp(arguments[1], "early") == 0) {
        pthread_mutex_lock(&g_checked);
        pthread_create(&threads[0], NULL, meddle, NULL);
        return pthread_join(threads[0], NULL);
    }
    pthread_spin_init(&g_spin, 0);
    pthread_barrier_init(&barrier, NULL, THREAD_COUNT);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_create(&threads[i], NULL, count, NULL);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    printf("%d %d %d\n", by_mutex, by_spin, by_writers);
    use_oddly();
}
