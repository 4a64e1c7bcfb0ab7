/* Times the frames and the debug groups of one context with timestamp queries, and reports the
 * context as a device with one queue. Except for timer_free, the context must be current. */
#pragma once

#include <stddef.h>

#include "target/opengl/driver.h"

typedef struct Timer Timer;

/* Returns NULL if the context cannot or need not be timed. */
Timer *timer_new(LookUp *look_up);

/* The context's queries go with the context. */
void timer_free(Timer *timer);

/* Around a swap of buffers. */
void timer_end_frame(Timer *timer);
void timer_begin_frame(Timer *timer);

/* With the arguments of glPushDebugGroup, which may be such that the driver refuses them. */
void timer_push_group(Timer *timer, uint32_t source, int32_t length, const char *message);
void timer_pop_group(Timer *timer);

/* Reports the batches whose results are there. It never waits. */
void timer_collect(Timer *timer);

/* While a display list is being compiled, a timestamp would become a part of the list. */
void timer_suspend(Timer *timer, bool is_suspended);

bool timer_owns_query(const Timer *timer, uint32_t query);

/* Gives up the query's name, if it is the timer's: a title may use names that it never asked for.
 */
void timer_yield_query(Timer *timer, uint32_t query);
