/* What the threads and GPU queues behind a title's frames did, held in memory for a replay.
 * Times count from the start of the filter's range. */
#pragma once

#include "analysis/events/frame_set.h"
#include "analysis/predict/workload/call_paths.h"
#include "analysis/scheduling/wait.h"

#define NO_ACTOR (-1)

/* A capture leaves some things open, so it is replayed under several readings. */
typedef enum Reading {
    READING_LIKELY,
    READING_TIGHT, /* every wait that may be there is */
    READING_LOOSE, /* only the waits for which there is evidence */
    READING_COUNT
} Reading;

typedef enum Readings {
    IN_LIKELY = 1 << READING_LIKELY,
    IN_TIGHT = 1 << READING_TIGHT,
    IN_LOOSE = 1 << READING_LOOSE,
    IN_ALL = IN_LIKELY | IN_TIGHT | IN_LOOSE
} Readings;

/* What ends a wait in a replay. */
typedef enum WaitRule {
    WAIT_KEEPS_LENGTH,
    WAIT_UNTIL_WAKE, /* the waker gets as far as it was when it woke the waiter */
    WAIT_UNTIL_TICK, /* of its clock */
    WAIT_FOR_HOLD,   /* it is shorter by what the lock's holder saves during it */
    WAIT_UNTIL_EDGES /* only the edges that lead to its end hold it */
} WaitRule;

typedef struct Wait {
    int64_t start_ns;
    int64_t end_ns;
    int waker; /* an actor, or NO_ACTOR */
    int path;  /* of CallPaths, like the waker's */
    int waker_path;
    int lock_id; /* only of a lock that threads hold */
    int clock;
    uint8_t reason; /* a WaitReason */
    uint8_t waker_kind;
    uint8_t rules[READING_COUNT];
    bool is_birth;         /* stands for the time before the waker made the thread */
    bool may_be_timed;     /* its waker is only a guess */
    int64_t last_sleep_ns; /* less than its length, if it is several sleeps in a row */
} Wait;

typedef struct Run {
    int64_t start_ns;
    int64_t end_ns;
} Run;

typedef struct Sample {
    int64_t time_ns;
    int path;
    int scope;
} Sample;

/* From `time_ns` on, the actor is in `scope`. */
typedef struct __attribute__((packed)) ScopeChange {
    int64_t time_ns;
    int scope;
} ScopeChange;

/* A nest of events and hooked calls. Scope 0 is outside all of them. */
typedef struct Scope {
    int parent;
    const char *format;  /* of an event; equal formats are one pointer */
    int64_t function_id; /* of a hooked call */
    int pattern;         /* one more than the index of a pattern that the event matched */
} Scope;

/* A thread or a GPU queue. Between its start and its end, it is ready unless it runs or waits. */
typedef struct Actor {
    int64_t lane_id;
    int64_t process_id;
    bool is_queue;
    bool is_led;      /* another actor starts it */
    bool exits;       /* at its end */
    bool is_periodic; /* timers, and no threads, end most of its waiting */
    bool is_stopped;  /* it seems to go on until it is told to exit */
    bool keeps_step;  /* with the subject: it takes locks in a fixed order with that */
    int64_t start_ns;
    int64_t end_ns;
    int64_t run_ns;
    GArray *waits; /* like the next three, in order of time */
    GArray *runs;
    GArray *samples;
    GArray *scope_changes;
} Actor;

typedef struct Moment {
    int actor;
    int64_t time_ns;
} Moment;

/* `to` cannot go on before `from` has been reached. */
typedef struct Edge {
    Moment from;
    Moment to;
    Readings readings;
    int lock_id;
} Edge;

typedef struct Frame {
    Moment start;
    Moment end;
} Frame;

static inline double frame_length_ns(const Frame *frame)
{
    return (double)(frame->end.time_ns - frame->start.time_ns);
}

/* A timer or a display that paces the waits at one place. */
typedef struct Clock {
    int actor;
    int64_t period_ns[READING_COUNT];
    bool skips_ticks; /* a thread that comes late waits for the next tick */
} Clock;

/* One thread's part in a *section*: a stretch in which a pool's threads work off a queue of jobs.
 */
typedef struct Member {
    int actor;
    int64_t start_ns;
    int64_t end_ns;
    bool is_last; /* of its section */
} Member;

typedef enum JobWork {
    JOB_WORK_NONE,
    JOB_WORK_FIXED,  /* of a job that is too long to be shared */
    JOB_WORK_MOVABLE /* any thread of a pool could do it */
} JobWork;

typedef struct Workload {
    const Filter *filter;
    int64_t origin_ns;
    int64_t length_ns;
    GArray *actors;
    GHashTable *actors_of_lanes;
    int subject;     /* the actor that has the frames, or whose end is that of the run */
    bool has_frames; /* without, the one frame is the whole run */
    FrameSource frame_source;
    const char *frame_pattern;
    GArray *frames;
    GArray *edges; /* other than those of wakes */
    GArray *clocks;
    GArray *scopes;  /* parents first */
    GArray *members; /* by section */
    CallPaths *paths;
    JobWork *job_work; /* by path, like the next */
    bool *spinning_paths;
    int core_count;
    int64_t lost_ns; /* in which a thread's state is not known */
    bool has_wakers;
} Workload;

// clang-format off
#define WORKLOAD_PARAMETERS \
    FRAME_SET_PARAMETER, \
    {"whole-run", PARAMETER_FLAG, "Predict the time of the whole run, and not that of the frames"}
// clang-format on

/* Takes WORKLOAD_PARAMETERS. An event that matches one of `patterns`, an array of EventPattern that
 * may be NULL, is in a scope that says so. */
Workload *workload_new(const Filter *filter, const GPtrArray *patterns, GError **error);
void workload_free(Workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_free)

static inline Actor *workload_actor(const Workload *workload, int actor)
{
    return &g_array_index(workload->actors, Actor, actor);
}

static inline const Frame *workload_frame(const Workload *workload, guint frame)
{
    return &g_array_index(workload->frames, Frame, frame);
}

static inline Wait *actor_wait(const Actor *actor, guint wait)
{
    return &g_array_index(actor->waits, Wait, wait);
}

/* The actor of a thread's or a queue's lane, or NO_ACTOR. */
int workload_find_actor(const Workload *workload, int64_t lane_id);

/* For a time of the capture on any lane: a fiber's lane stands for the thread that ran it. */
Moment workload_moment(const Workload *workload, int64_t lane_id, int64_t absolute_ns);

/* Does nothing unless both ends lie in their actors' lives, and in order. */
void workload_add_edge(Workload *workload, Edge edge);

/* How many frames start before or at that time. */
guint workload_frames_until(const Workload *workload, int64_t time_ns);

/* The frame that holds that time, or NULL. */
const Frame *workload_frame_at(const Workload *workload, int64_t time_ns);

/* The index of the first wait that ends at that time or later; or their count. */
guint actor_find_wait(const Actor *actor, int64_t time_ns);

/* The same for samples. */
guint actor_find_sample(const Actor *actor, int64_t time_ns);

/* Whether it spends under a tenth of its life waiting for other things than locks. */
bool actor_is_never_idle(const Actor *actor);

/* Adds waits that overlap none of the actor's. */
void actor_insert_waits(Actor *actor, const GArray *waits);

/* Whether a wait of the actor touches that closed range. */
bool actor_waits_in(const Actor *actor, int64_t from_ns, int64_t to_ns);

void wait_set_rule(Wait *wait, WaitRule rule, Readings readings);

/* Whether another thread ended it by handing over work or a result, and not a lock. */
static inline bool wait_is_for_thread(const Wait *wait)
{
    return wait->waker != NO_ACTOR && wait->reason != REASON_LOCK;
}
