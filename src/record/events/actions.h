/* Carries out a title's actions (protocol/title_actions.h), and ends its scopes. Most actions
 * concern several threads, and must be given here in order of time. */
#pragma once

#include "record/events/fibers.h"

/* The spans, fibers and flows of one title. */
typedef struct MovingWork MovingWork;

/* One thread, as its actions see it. */
typedef struct Actor {
    MovingWork *work;
    Nesting own;
    Nesting *current;           /* its own, or its fiber's */
    Fiber *fiber;               /* or NULL */
    int64_t off_core_offset_ns; /* see fiber_off_core_offset_ns; 0 without a fiber */
    uint64_t scope_base;
} Actor;

MovingWork *moving_work_new(const TitleContext *context);

/* Every actor must have been finished. Ends what is open, as truncated, and frees. */
void moving_work_finish(MovingWork *work, int64_t end_ns, bool has_title_ended);

Misuse *moving_work_misuse(MovingWork *work);

/* In all of these, `off_core_ns` is the thread's own running total. */
void actor_init(Actor *actor, MovingWork *work, int64_t thread_id);
void actor_finish(Actor *actor, int64_t time_ns, int64_t off_core_ns, bool has_exited);

/* Ends the event of that scope, wherever it is. Returns false if it has ended before. */
bool actor_end_scope(Actor *actor, uint64_t scope, bool is_off_stack, int64_t time_ns,
                     int64_t off_core_ns);

/* The thread has dropped records, from `time_ns` on. Cuts what they may have ended. */
void actor_take_gap(Actor *actor, int64_t time_ns, int64_t off_core_ns);

/* For a bare end that found no bare event: one may have begun on a fiber of the same thread. */
bool actor_end_on_unknown_stack(Actor *actor, int64_t time_ns, int64_t off_core_ns);

/* For any action but ACTION_SCOPE_END. Returns false for an end that has no begin. */
bool actor_take_action(Actor *actor, const TitleAction *action, int64_t time_ns,
                       int64_t off_core_ns);
