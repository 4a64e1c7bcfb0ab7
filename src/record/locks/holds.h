/* Pairs the records of a title's threads, which come in order of time, into waits and holds. */
#pragma once

#include "builder/locks.h"
#include "protocol/locks.h"
#include "symbols/binary/id_table.h"

typedef struct LockRecord {
    LockHeader header;
    uint64_t address;
    int64_t time_ns;
    int64_t asked_ns; /* of RECORD_TAKEN */
    uint64_t stack[LOCK_DEPTH_LIMIT];
} LockRecord;

/* What one thread is doing with locks. Zeros are a thread that does nothing. */
typedef struct Locker {
    Thread *thread;
    struct OpenHold *holds;
    Lock *asked;      /* the lock of the call that it is in, if a record has told of that */
    LockWaitRow wait; /* for that lock */
    bool is_waiting;  /* that lock looked busy */
    uint32_t noted_round;
} Locker;

typedef struct Holds {
    Builder *builder;
    Process *process;
    IdTable caller_stacks; /* the stacks that are just a return address */
} Holds;

void holds_init(Holds *holds, Builder *builder, Process *process);
void holds_clear(Holds *holds);

void holds_handle(Holds *holds, Locker *locker, const LockRecord *record);

/* Notes what the thread has open, for a capture that is cut off. */
void holds_note_unfinished(Holds *holds, Locker *locker);

/* Ends what the thread has open, as its life or the capture has ended. */
void holds_end(Holds *holds, Locker *locker, int64_t end_ns, bool truncated);

/* Drops what the thread has open, whose ends were lost. */
void holds_forget(Locker *locker);
