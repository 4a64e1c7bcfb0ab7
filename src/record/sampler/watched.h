/* What the observer's thread knows of the processes and threads that it watches. */
#pragma once

#include "instrument/patch/tracee.h"
#include "record/sampler/observer.h"

#define SYSTEM_CALL_LIMIT 512

typedef struct WatchedProcess {
    pid_t pid;
    bool wants_stacks;
    bool is_refused;
    bool is_32_bit;
    bool has_real_time;
    bool checks_leaks;
    bool needs_listing;
    int64_t listed_ns;   /* 0 before its threads are first listed */
    GHashTable *threads; /* of WatchedThread, by tid */
    GArray *regions;     /* its code, as last reported; or NULL */
    int64_t code_bytes;  /* as its status had it then */
    int64_t regions_ns;  /* when they were read */
    int64_t regions_rest_ns;
} WatchedProcess;

typedef struct WatchedThread {
    WatchedProcess *process;
    Subject *subject;
    TaskFiles files;
    TaskStatus status;
    Reading reading; /* the latest */
    bool has_wait_stack;
    int64_t stop_count;
    int64_t stop_ns;    /* how long recent stops took, from the request to the release */
    int64_t sampled_ns; /* the part of its running time that samples stand for */
    Tracee tracee;      /* its tid is 0 unless it has been asked to stop */
    int core;           /* on which it was then */
    uint8_t waits_in[SYSTEM_CALL_LIMIT / 8]; /* a bit for each system call that it has waited in */
} WatchedThread;

struct Observer {
    ObserverOptions options;
    GThread *thread;
    int is_ending;
    int has_ended;
    bool takes_samples;    /* in this round */
    GHashTable *processes; /* of WatchedProcess, by pid */
    uint8_t *scratch;      /* for one stack */

    GMutex lock; /* for the rest */
    GCond change;
    GPtrArray *stopping;  /* the WatchedThreads asked to stop; the observer reads it unlocked */
    GHashTable *requests; /* whether stacks are wanted, by pid */
    GQueue observations;
    size_t queued_bytes;
    int64_t horizon_ns;
};

/* An observation of the thread's latest reading and status. */
Observation *observation_new(const WatchedThread *thread);

/* Takes the observation, and first reports the mappings that its stack may need. */
void observer_report(Observer *observer, WatchedProcess *process, Observation *observation);
void observer_report_refusal(Observer *observer, WatchedProcess *process);
void observer_report_real_time(Observer *observer, WatchedProcess *process);

/* Copies the stack at the observation's registers. The thread must stay where it is meanwhile. */
void observer_copy_stack(Observer *observer, const WatchedThread *thread, Observation *observation);

/* Reports the process's new code, if there may be any. `pc` may be 0. */
void observer_follow_code(Observer *observer, WatchedProcess *process, int64_t code_bytes,
                          uint64_t pc);
