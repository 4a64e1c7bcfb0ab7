/* Judges from a thread's stack whether it can call dlopen where it stands. It cannot while it may
 * hold a lock that dlopen takes, or is in the middle of changing what dlopen reads. */
#pragma once

#include "instrument/patch/target.h"
#include "instrument/patch/tracee.h"

typedef struct SafePoints SafePoints;

SafePoints *safe_points_new(const Target *target);
void safe_points_free(SafePoints *points);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SafePoints, safe_points_free)

/* If `strict`, the stack must also be known down to its root. */
bool safe_points_accept(SafePoints *points, const ThreadRegisters *registers, bool strict);

/* `address` is a link-time one in the function, and `slot` holds the call's return address. */
typedef void CallVisitor(const Library *library, uint64_t address, uint64_t slot, void *context);

/* Visits a thread's open calls, outermost first, if its stack is known down to its root. */
void safe_points_each_call(SafePoints *points, const ThreadRegisters *registers, CallVisitor *visit,
                           void *context);

/* The same for the thread `tid`, which is stopped meanwhile unless it is the one in `held`. */
void safe_points_each_call_of(SafePoints *points, pid_t tid, const Tracee *held, CallVisitor *visit,
                              void *context);
