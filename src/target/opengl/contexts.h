/* Knows the title's contexts, and which is current in each thread. A context is known by its
 * vendor's lookup function and its handle. */
#pragma once

#include "target/opengl/timer.h"

/* The vendor has made the context current in this thread; with a handle of 0, none. */
void contexts_make_current(LookUp *vendor, uintptr_t handle);
bool contexts_is_current(LookUp *vendor, uintptr_t handle);
bool contexts_has_current(LookUp *vendor);

/* The context is destroyed, or its handle is given out anew. It lasts while it is current. */
void contexts_forget(LookUp *vendor, uintptr_t handle);

/* The timer of the current context; or NULL. With `may_start`, it is made at the first call. */
Timer *contexts_timer(bool may_start);

/* As timer_suspend, also for a timer that is yet to be made. */
void contexts_suspend(bool is_suspended);
