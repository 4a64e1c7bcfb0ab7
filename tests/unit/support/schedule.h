/* Writes captures of made-up threads, whose predictions follow from arithmetic. Times are in
 * milliseconds. */
#pragma once

#include "store/streams/rows.h"
#include "store/write/event_lane.h"

enum {
    MAIN = 1,
    WORKER,
    OTHER,
    THREAD_COUNT = OTHER
};

/* Each is a function that `loop` calls, and an event of the same name in capitals. */
typedef enum Work {
    SIMULATE = 1,
    DRAW,
    STREAM,
    UPDATE,
    SPIN, /* sched_yield */
    POST, /* this and the next are in the C library */
    TAKE,
    LOOP
} Work;

#define STACK_OF(work) ((work) + 1)
#define WORLD_LOCK 1

typedef struct Schedule {
    char *path;
    int file;
    Writer *writer;
    EventLane *lanes[THREAD_COUNT + 1];
    double now_ms[THREAD_COUNT + 1];
    bool has_no_events;
} Schedule;

Schedule schedule_start(int core_count);

/* Each of these goes on from the end of the thread's last state. */
void work(Schedule *schedule, int thread, Work what, double length_ms);
void lack_core(Schedule *schedule, int thread, double length_ms);
void wait_until(Schedule *schedule, int thread, double end_ms, ThreadStateRow wait);

#define FOR_THREAD(waker)                                                                          \
    ((ThreadStateRow){.waker_kind = WAKER_THREAD,                                                  \
                      .waker_thread_id = (waker),                                                  \
                      .waker_stack_id = STACK_OF(POST),                                            \
                      .stack_id = STACK_OF(TAKE),                                                  \
                      .lock_kind = LOCK_SEMAPHORE})
#define FOR_LOCK(holder)                                                                           \
    ((ThreadStateRow){.waker_kind = WAKER_THREAD,                                                  \
                      .waker_thread_id = (holder),                                                 \
                      .waker_stack_id = STACK_OF(POST),                                            \
                      .stack_id = STACK_OF(TAKE),                                                  \
                      .lock_kind = LOCK_MUTEX,                                                     \
                      .lock_id = WORLD_LOCK})
#define FOR_TIMER ((ThreadStateRow){.waker_kind = WAKER_TIMER, .stack_id = STACK_OF(TAKE)})

/* On the main thread. */
void frame_begin(Schedule *schedule);
void frame_end(Schedule *schedule);

int64_t schedule_ns(double time_ms);

struct Capture *schedule_finish(Schedule *schedule);
