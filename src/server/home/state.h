/* What Home's verbs and its watching thread share. */
#pragma once

#include "record/options.h"
#include "server/home/gauges.h"
#include "server/home/home.h"
#include "server/home/job.h"
#include "server/home/title.h"

typedef enum Phase {
    PHASE_IDLE,
    PHASE_STARTING,
    PHASE_RECORDING, /* or listening */
    PHASE_FINISHING
} Phase;

/* The capture that is being taken, or else the last that was asked for. */
typedef struct CaptureRequest {
    Job *job; /* NULL once it has ended */
    int64_t number;
    Phase phase;
    GHashTable *given; /* holds the texts of `options` */
    RecordOptions options;
    char *path;
    char *command;
    char *cause; /* of the flight recorder's save that is announced next */
    char *complaints;
    int64_t start_ns;
    bool has_saved;
    bool failed;
} CaptureRequest;

struct Home {
    char *folder;
    int helper_fd;
    GThread *watcher;
    GMutex mutex; /* for all below */
    GCond changed;
    bool is_closing;

    HomeTitle *title;
    bool title_lives;
    int64_t connection; /* a count of titles so far */
    int64_t origin_ns;
    int64_t now_ns; /* stands still once the title has exited */
    History *history;
    Gauges *gauges;

    /* A title reports its events to one recorder, so the monitor's own gives way to a capture's. */
    Job *monitor;
    bool monitor_failed;
    bool monitor_has_uprobes;
    bool title_has_graphics; /* as the monitor has found */
    CaptureRequest request;
    Table *taken;
};

/* Takes over `title`, which may be NULL. */
void home_connect(Home *home, HomeTitle *title);

/* Takes in what the recorders have sent, notices who has exited, and reads the gauges. */
void home_update(Home *home);
void home_stop_monitor(Home *home);
void capture_request_clear(CaptureRequest *request);
