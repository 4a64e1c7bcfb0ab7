/* One run of "tickscope record" on behalf of the viewer. If the viewer dies, it finishes its file.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "protocol/feed.h"

typedef struct Job Job;

/* `helper_fd` leads to a standing privileged helper, or is -1. */
Job *job_start(char *const *command, int helper_fd, GError **error);

/* Ends the recording, and waits until the recorder has exited. */
void job_free(Job *job);

void job_ask_to_stop(Job *job);
void job_ask_to_save(Job *job);

/* Says that the title is about to be ended on purpose. */
void job_expect_end(Job *job);

void job_wait(Job *job);

/* Takes the next message, without waiting. */
bool job_receive(Job *job, FeedMessage *message);

/* Once true, all its messages can be received. `*failed` is set then. */
bool job_has_exited(Job *job, bool *failed);

/* Its warnings and its error so far, one on each line. */
const char *job_complaints(Job *job);
