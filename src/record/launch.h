/* Launches the program, and learns how it ends. */
#pragma once

#include <glib.h>

#include "record/options.h"

/* The exit statuses of `record` that are not the title's, as timeout(1) has them. */
enum {
    STATUS_TITLE_LEFT = 124,
    STATUS_RECORDER_FAILED = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

typedef struct Launch {
    pid_t pid;
    int channel;       /* releases the child, and brings back its errno */
    pid_t adopter_pid; /* this process, if the orphans of the tree come to it; or 0 */
    bool exited;
    int status;      /* as a shell gives it */
    pid_t title_pid; /* a descendant whose status counts instead, if this process adopts it */
    int title_status;
    int title_signal; /* that ended the title; or 0 */
} Launch;

/* Forks, and holds the child before its exec. The child keeps this process's signal dispositions
 * and limits as they are now, and exits if this process dies before the release. */
bool launch_hold(Launch *launch, char **command, char **environment, GError **error);

/* Lets it exec. Returns 0, or the status for a program that could not be run. */
int launch_release(Launch *launch, const char *program, GError **error);

/* Ends a child that is still held. */
void launch_abandon(Launch *launch);

/* Collects the children that have exited. Returns false once the tree is known to be gone. */
bool launch_reap(Launch *launch);

/* Ends the launched tree: by SIGTERM, and after a while by SIGKILL. */
void launch_kill(Launch *launch);

int launch_status(const Launch *launch);
