/* Pairs the bare begins and ends on fibers that the title does not announce. A begin and its end
 * have nearly the same stack pointer, and those of two fibers lie further apart. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct UnknownStacks UnknownStacks;

UnknownStacks *unknown_stacks_new(void);
void unknown_stacks_free(UnknownStacks *stacks);

/* A `place` is a stack pointer, in units of TITLE_STACK_UNIT_BYTES. */
void unknown_stacks_begin(UnknownStacks *stacks, uint32_t place, uint64_t scope, int64_t thread_id);

/* Forgets and returns the scope that an end at that place means; 0 if there is none. */
uint64_t unknown_stacks_end(UnknownStacks *stacks, uint32_t place, int64_t thread_id);

/* The same for the latest that the thread began, wherever that was. */
uint64_t unknown_stacks_end_latest(UnknownStacks *stacks, int64_t thread_id);

/* As that, but only while no switch of fibers has been seen. */
uint64_t unknown_stacks_end_unswitched(UnknownStacks *stacks, int64_t thread_id);
