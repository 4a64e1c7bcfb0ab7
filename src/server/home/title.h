/* The process that Home is connected to. It never depends on the viewer, and outlives it. */
#pragma once

#include <sys/types.h>

#include "base/parameter.h"
#include "record/jit/switches.h"
#include "server/home/log.h"

typedef struct HomeTitle {
    pid_t root_pid; /* that was launched or attached to */
    pid_t pid;      /* 0 while a launcher has yet to start it */
    int root_fd;    /* pidfds */
    int fd;
    char *name;
    GPtrArray *seen; /* the names of the programs that a launcher has run */
    TitleLog *log;   /* NULL after an attach */
    char *crash;     /* the lines of store/read/crash.h; NULL unless it has died of a signal */
    bool was_launched;
    bool was_ended; /* from here */
    JitLaunch jit_launch;
    unsigned jit_claimed; /* the runtimes whose files the title has from that */
} HomeTitle;

extern const Parameter home_launch_parameters[];

/* The log goes into `folder`. */
HomeTitle *home_title_launch(const Options *options, const char *folder, GError **error);
HomeTitle *home_title_attach(pid_t pid, GError **error);
void home_title_free(HomeTitle *title);

/* Looks for a title that is to come from a launcher. False once neither is there. */
bool home_title_lives(HomeTitle *title);
bool home_title_has_launcher(const HomeTitle *title);

/* Asks all that was launched to end. */
bool home_title_end(HomeTitle *title, GError **error);

/* The processes that this user can attach to, newest first. */
Table *home_title_candidates(void);
