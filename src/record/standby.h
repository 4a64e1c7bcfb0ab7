/* A copy of the recorder's process that sleeps, and finishes the file if the recorder is killed. It
 * is for data that is too large to write at each checkpoint. */
#pragma once

#include <sys/types.h>

#include "store/write/writer.h"

typedef struct Standby {
    pid_t pid;           /* 0 if there is none */
    pid_t dismissed_pid; /* of the one before, until it is reaped */
    int lifeline_fd;
    int64_t renewal_ns; /* when the copy will be too old */
    /* Shared with the copies. One store hands the duty over, so a kill never finds none on duty. */
    volatile pid_t *on_duty;
} Standby;

/* Adds rows to the writer. It runs on the copy's only thread, with the recorder's state as it was
 * at the renewal, and with no descriptors but those of regular files. */
typedef void StandbyTask(void *context);

/* Makes a new copy in place of the last, unless that is recent. */
void standby_renew(Standby *standby, Writer *writer, StandbyTask *task, void *context);

void standby_dismiss(Standby *standby);
