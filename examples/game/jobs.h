/* The job system: worker threads that share a batch of jobs with the thread that submits it. */
#pragma once

typedef void Job(void *context, int index);

void jobs_start(void);
void jobs_stop(void);

/* Calls `job` once for each index below `count`, and returns when all have ended.
 * Jobs run in any order, so each writes only what is its own. */
void jobs_run(Job *job, void *context, int count);
