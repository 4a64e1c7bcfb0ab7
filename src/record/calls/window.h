/* Finds the window that a listening capture may keep: a call of the function that was named, or
 * the stretch from PIXBeginCapture to PIXEndCapture. */
#pragma once

#include "record/calls/thread.h"

typedef struct Window {
    Bound start;          /* its ticks are 0 if there is none */
    Bound end;            /* and these, until it is over and kept */
    HookedThread *thread; /* that makes the call, and for which the positions hold; or NULL */
    bool is_sure;         /* it will be kept, as far as can be told */
} Window;

/* As things stand at `ticks`, up to which all threads are spooled. `stored` is the window that is
 * being stored, or has no start; the answer has its start unless it has been discarded. Returns
 * false if nothing can be said just now. */
bool window_find(HooksContext *context, GPtrArray *threads, uint64_t ticks, const Window *stored,
                 Window *found);

/* Where one of the window's ends lies in a thread. */
static inline Bound window_bound(const Window *window, Bound bound, const HookedThread *thread)
{
    return (Bound){bound.ticks, thread == window->thread ? bound.position : ANY_POSITION};
}
