/* The runtime's footing in its process: the lock, signals, fork and vfork. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

/* What a rare path changes, and puts back. */
typedef struct Shelter {
    sigset_t signals;
    int error;
    int cancel_state;
} Shelter;

/* Between these, no signal handler runs on the thread; errno is kept. */
void shelter_enter(Shelter *shelter);
void shelter_leave(const Shelter *shelter);

/* The same with the runtime's lock held and cancellation off. Its holder never waits for another
 * process. Fails in the child of a vfork, which must not act for its parent. */
bool process_lock(Shelter *shelter);
void process_unlock(const Shelter *shelter);

/* With the lock held: true once in the child of each fork, however that was made. */
bool process_take_forked(void);

/* Maps zeros that are zeros again in the child of a fork; or returns NULL. */
void *process_map_unforked(size_t size_bytes);

/* False if growing a file to this size would raise SIGXFSZ. */
bool process_may_size_file(size_t size_bytes);

/* Call once, before all else. */
bool process_start(void);
