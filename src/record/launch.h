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
    pid_t adopter_pid; /* the process to which the orphans of the tree come; or 0 */
    pid_t parent_pid;  /* of a process between this one and the child; or 0 */
    int exits_fd;      /* through which that parent reports exits */
    bool is_tree_gone; /* as that parent has reported */
    bool exited;
    int status;      /* as a shell gives it */
    pid_t title_pid; /* a descendant whose status counts instead, if it is adopted */
    int title_status;
    int title_signal; /* that ended the title; or 0 */
} Launch;

/* Forks, and holds the child before its exec. The child keeps this process's signal dispositions
 * and limits as they are now, and exits if this process dies before the release. */
bool launch_hold(Launch *launch, char **command, char **environment, GError **error);

/* The work of a process between the recorder and the title. It calls launch_relay_exits whenever a
 * child may have exited, and once more when `exits_fd` is readable; after that it may exit. */
typedef void ParentMain(void *context, int exits_fd);

/* As launch_hold, but the child and the tree's orphans get a new process as their parent. */
bool launch_hold_under(Launch *launch, ParentMain *parent_main, void *context, char **command,
                       char **environment, GError **error);

/* In that parent: collects the children that have exited, and tells the recorder. */
void launch_relay_exits(int exits_fd);

/* Explains the errno of a fork. Returns false. */
bool launch_explain_fork(GError **error);

/* Collects a child that is about to exit, unless that takes over a second. */
void launch_await_child(pid_t pid);

/* Lets it exec. Returns 0, or the status for a program that could not be run. */
int launch_release(Launch *launch, const char *program, GError **error);

/* Ends a child that is still held. */
void launch_abandon(Launch *launch);

/* Collects the children that have exited. Returns false once the tree is known to be gone. */
bool launch_reap(Launch *launch);

/* Ends the launched tree: by SIGTERM, and after a while by SIGKILL. */
void launch_kill(Launch *launch);

/* Collects for the last time, and dismisses the parent if there is one. */
void launch_finish(Launch *launch);

int launch_status(const Launch *launch);
