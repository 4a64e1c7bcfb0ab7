/* The table of locks: gives each an id and a name, and writes its waits and holds. */
#pragma once

#include "builder/tasks.h"
#include "store/streams/rows_locks.h"

/* It lasts until builder_finish. */
typedef struct Lock {
    int64_t id;
    LockKind kind;
    uint32_t epoch; /* of the stack in its row */
    bool has_variable;
    uint64_t address;
    uint64_t maker;        /* the address that its init function returned to; or 0 */
    int64_t *slot_ends_ns; /* of the latest span in each row of its lane; or NULL */
    /* For the source of holds. */
    struct OpenHold *open_holds;
    int64_t released_ns[2]; /* by LockMode */
    int64_t releaser_ids[2];
} Lock;

Locks *locks_new(Builder *builder);
void locks_free(Locks *locks);

/* From `time_ns` on, hooks report the waits for locks of the process's present program. Any thread
 * may call this: the note must be there before the kernel's record of the first such wait is. */
void locks_note_hooks(Locks *locks, pid_t pid, int64_t time_ns);
bool locks_are_hooked(Locks *locks, const Process *process, int64_t time_ns);

/* The lock that is known at that address; or NULL. */
Lock *locks_find(Locks *locks, const Process *process, uint64_t address);

/* The same, but it adds one, unless one of that kind is there. `stack_id` names a lock that is no
 * variable. `maker` is as in Lock: another maker means another lock. NULL if there are too many. */
Lock *locks_meet(Locks *locks, const Process *process, uint64_t address, LockKind kind,
                 int64_t stack_id, uint64_t maker);

/* Whether the lock's row lacks a stack that this epoch of the capture has. */
bool locks_want_stack(const Locks *locks, const Lock *lock);

/* The mangled name of the function or the variable at an address of the process; or NULL. */
const char *locks_symbol_at(Locks *locks, const Process *process, uint64_t address);

/* These set the row's lane and slot. `add` is writer_add or writer_add_unfinished. */
typedef void RowAdder(Writer *writer, StreamKind kind, const void *row);
void locks_add_wait(Locks *locks, Lock *lock, LockWaitRow *wait, RowAdder *add);
void locks_add_hold(Locks *locks, Lock *lock, LockHoldRow *hold, RowAdder *add);
