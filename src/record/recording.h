/* One capture in progress: its sources, and the loop's step that drains them into the file. */
#pragma once

#include "record/live/feed.h"
#include "record/live/flight.h"
#include "record/output.h"
#include "record/session.h"

typedef struct Recording {
    Session session;
    GArray *sources;  /* those that have started */
    LiveSites *sites; /* these three are NULL unless the options call for them */
    Flight *flight;
    Feed *feed;
    int64_t next_checkpoint_ns;
    int64_t behind_since_ns; /* 0 while it keeps up */
} Recording;

/* Prepares the sources that the session calls for, and adds what they need to the environment of a
 * title that is to be launched. */
bool recording_prepare(const Session *session, char ***environment, GError **error);

/* Starts to record into `output`, or for a ring into memory. The caller has set the session's
 * options, privileges, injector and root. After a failure too, the recording is to be cleared. */
bool recording_start(Recording *recording, const Output *output, GError **error);

/* Drains the sources, then rests for some milliseconds unless they are busy. */
bool recording_step(Recording *recording, GError **error);

/* Takes in what is left up to `end_ns`, and closes the capture. */
bool recording_finish(Recording *recording, int64_t end_ns, GError **error);

void recording_clear(Recording *recording);
