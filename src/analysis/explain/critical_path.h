/* Follows a stretch of one thread's time through its waits, into the threads that ended them. */
#pragma once

#include "analysis/query/filter.h"

#define CRITICAL_PATH_DEPTH_LIMIT 32

typedef enum PathStepKind {
    STEP_RUNNING,
    STEP_READY,
    STEP_CORE_TAKEN, /* a part of the preceding ready step, in which one other thread ran */
    STEP_FOR_THREAD,
    STEP_FOR_DISK,
    STEP_FOR_TIMER,
    STEP_FOR_LOCK, /* for which no holder is known at that time */
    STEP_FOR_OTHER,
    STEP_IN_FILE,
    STEP_FOR_GPU,
    STEP_ON_GPU,    /* like STEP_IN_DRIVER, on no thread: the lane is 0 */
    STEP_IN_DRIVER, /* between a batch's end and the work that waited for it */
    STEP_QUEUED,    /* `event` is a job that its thread has yet to take; `state.span` is its flow */
    STEP_SUSPENDED, /* on the lane of a fiber that no thread runs, or on an async lane */
    STEP_UNKNOWN    /* the capture has no state for the thread */
} PathStepKind;

/* A time in which one thread was in one state and one event. */
typedef struct PathStep {
    Span span;
    PathStepKind kind;
    int depth; /* the number of waits that led here */
    /* In a wait for a lock, `lock_id` is set, even if the thread spins. The waker is then the
     * thread that held the lock during this step, if one is known. */
    ThreadStateRow state;
    EventRow event; /* the innermost, without its further arguments; its id is 0 if there is none */
    int64_t other_thread_id; /* the thread waited for, or that had the core; 0 if unknown */
    const char *operation;   /* the file operation's text, which lasts as long as the filter */
    int64_t queue_id;        /* on the GPU, where `event` is a label or a batch */
} PathStep;

/* Whether the step is where the time went, and not a wait that other steps explain, or a detail of
 * a wait. The steps on the path cover the span once. */
static inline bool step_is_on_path(const PathStep *step)
{
    return step->kind != STEP_FOR_THREAD && step->kind != STEP_FOR_GPU &&
           step->kind != STEP_QUEUED && !(step->kind == STEP_SUSPENDED && step->other_thread_id) &&
           step->kind != STEP_CORE_TAKEN;
}

typedef void StepVisitor(const PathStep *step, void *context);

/* Visits steps that cover `span` exactly, in order. A wait for a thread is followed by that
 * thread's steps over the same time, one level deeper, and a wait for the GPU by its work. */
void critical_path_walk(const Filter *filter, const Span *span, StepVisitor *visit, void *context);

/* "running", "ready", "core", "thread", "disk", "timer", "lock", "other", "file", "gpu", "gpu
 * work", "driver", "queue", "suspended" or "unknown". */
const char *step_kind_name(PathStepKind kind);

/* The process of the step's thread, if the filter hides it; or 0. */
int64_t step_hidden_process(const Filter *filter, const PathStep *step);

/* The name of the step's thread or queue, which lasts as long as the filter. */
const char *step_lane_label(const Filter *filter, const PathStep *step);
