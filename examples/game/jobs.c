#include "game/jobs.h"

#include <stdio.h>

#include "common/colors.h"
#include "common/system.h"

#define WORKER_COUNT 2

typedef struct Batch {
    Job *job;
    void *context;
    int count;
    int started;
    int finished;
} Batch;

static pthread_t workers[WORKER_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all that follows */
static pthread_cond_t batch_submitted = PTHREAD_COND_INITIALIZER;
static pthread_cond_t batch_finished = PTHREAD_COND_INITIALIZER;
static Batch batch;
static bool stopping;

/* Is called, and returns, with the lock held. */
static void run_waiting_jobs(void)
{
    while (batch.started < batch.count) {
        int index = batch.started++;
        pthread_mutex_unlock(&lock);
        batch.job(batch.context, index);
        pthread_mutex_lock(&lock);
        if (++batch.finished == batch.count)
            pthread_cond_signal(&batch_finished);
    }
}

static void *worker_run(void *unused)
{
    pthread_mutex_lock(&lock);
    while (!stopping) {
        run_waiting_jobs();
        pthread_cond_wait(&batch_submitted, &lock);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

void jobs_start(void)
{
    for (int i = 0; i < WORKER_COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "Worker %d", i + 1);
        workers[i] = thread_start(name, worker_run, NULL);
    }
}

void jobs_stop(void)
{
    pthread_mutex_lock(&lock);
    stopping = true;
    pthread_cond_broadcast(&batch_submitted);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < WORKER_COUNT; i++)
        pthread_join(workers[i], NULL);
}

void jobs_run(Job *job, void *context, int count)
{
    pthread_mutex_lock(&lock);
    batch = (Batch){.job = job, .context = context, .count = count};
    pthread_cond_broadcast(&batch_submitted);
    run_waiting_jobs();
    if (batch.finished < count) {
        PIXBeginEvent(COLOR_WAIT, "Wait for workers");
        while (batch.finished < count)
            pthread_cond_wait(&batch_finished, &lock);
        PIXEndEvent();
    }
    pthread_mutex_unlock(&lock);
}
