/* A thread that looks at the title's threads from outside, in rounds. It reads each one's totals
 * and the stack of each new wait from /proc, and stops each running one for a sample. */
#pragma once

#include <sched.h>

#include "instrument/patch/tracee.h"
#include "record/sampler/channel.h"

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
    bool is_newborn; /* all its time lies in the capture */
    StackHint hint;
    TaskFiles files;
    TaskStatus status;
    Reading reading; /* the latest */
    bool has_wait_stack;
    int64_t stop_count;
    int64_t stop_ns;          /* how long recent stops took, from the request to the release */
    int64_t sampled_ns;       /* the part of its running time that samples stand for */
    double dither;            /* in periods: how much later than due its next stop comes */
    int64_t kernel_ns;        /* its running time in the kernel, as last read */
    int64_t kernel_credit_ns; /* the recent part of that which no sample stands for */
    int left_out_count;       /* of the stops since its last sample */
    Tracee tracee;            /* its tid is 0 unless it has been asked to stop */
    int64_t asked_ns;         /* when it was last asked to stop */
    uint64_t last_sp;         /* at its last sample; or 0 */
    int core;                 /* on which it was then */
    int32_t stopped_call;     /* the last system call in which a stop found it; or 0 */
    uint8_t waits_in[SYSTEM_CALL_LIMIT / 8]; /* a bit for each system call that it has waited in */
} WatchedThread;

typedef enum ObserverPhase {
    OBSERVER_LOOKING,
    OBSERVER_RELEASING, /* it has made its last observation, but a thread has yet to stop */
    OBSERVER_DONE
} ObserverPhase;

typedef struct Observer {
    ObserverOptions options;
    Channel *channel;
    GThread *thread;
    int is_ending;
    _Atomic ObserverPhase phase;
    bool takes_samples;    /* in this round */
    cpu_set_t cores;       /* that it may use */
    cpu_set_t busy_cores;  /* on which this round has found the title's threads */
    GHashTable *processes; /* of WatchedProcess, by pid */
    GPtrArray *stopping;   /* the WatchedThreads asked to stop */
    uint8_t *scratch;      /* for the two stacks of one observation */

    GMutex lock; /* for the rest */
    GCond change;
    GArray *orders; /* of Order */
    bool is_order_urgent;
    GQueue backlog; /* packed observations, for which the channel had no room */
    size_t backlog_bytes;
} Observer;

/* These are for the thread that starts the observer. It frees one that is OBSERVER_DONE. */
Observer *observer_start(const ObserverOptions *options, Channel *channel);
void observer_give(Observer *observer, const Order *order);
void observer_end(Observer *observer);
void observer_free(Observer *observer);

/* Moves the backlog to the channel. Returns whether all of it fitted. */
bool observer_flush(Observer *observer);

/* Whether the loop is so far behind that nothing more can be kept for it. */
bool observer_is_full(Observer *observer);

/* An observation of the thread's latest reading and status. */
Observation observation_of(const WatchedThread *thread);

/* First reports the mappings that the observation's stack may need. */
void observer_report(Observer *observer, WatchedProcess *process, Observation *observation);
void observer_report_refusal(Observer *observer, WatchedProcess *process);
void observer_report_real_time(Observer *observer, WatchedProcess *process);

/* Copies the stack at the observation's registers. The thread must stay where it is meanwhile. The
 * copy lasts until the next. */
void observer_copy_stack(Observer *observer, const WatchedThread *thread, Observation *observation);

/* Reports the process's new code, if there may be any. `pc` may be 0. */
void observer_follow_code(Observer *observer, WatchedProcess *process, int64_t code_bytes,
                          uint64_t pc);
