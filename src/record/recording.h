/* One capture in progress: its sources, and the loop's step that drains them into the file. */
#pragma once

#include "record/live/feed.h"
#include "record/live/flight.h"
#include "record/output.h"
#include "record/privileges.h"
#include "record/session.h"

typedef struct Recording {
    Session session;
    Source *hooks; /* each of these two is one of the sources, or NULL */
    Source *memory;
    GPtrArray *sources;
    LiveSites *sites; /* these three are NULL unless the options call for them */
    Flight *flight;
    Feed *feed;
    int64_t next_checkpoint_ns;
    int64_t behind_since_ns; /* 0 while it keeps up */
} Recording;

/* Starts to record into `output`, or for a ring into memory. After a failure too, the recording is
 * to be cleared. */
bool recording_start(Recording *recording, const RecordOptions *options,
                     const Privileges *privileges, Injector *injector, pid_t root_pid,
                     pid_t adopter_pid, const Output *output, GError **error);

/* Drains the sources, then rests for some milliseconds unless they are busy. */
bool recording_step(Recording *recording, GError **error);

/* Takes in what is left up to `end_ns`, and closes the capture. */
bool recording_finish(Recording *recording, int64_t end_ns, GError **error);

void recording_clear(Recording *recording);
