/* Reads the blocks of one program of the title, and merges its threads' records by time. */
#pragma once

#include "record/events/clock.h"
#include "record/locks/agent.h"
#include "record/session.h"

typedef struct LockReader LockReader;

/* Takes the memory of the message. NULL if its process is out of scope. */
LockReader *lock_reader_new(Session *session, const LocksMessage *message, TitleClock *clock);

/* Locks that this code takes are Tickscope's, and are left out. */
void lock_reader_add_own_code(LockReader *reader, AddressRange code);

/* Reads some milliseconds' work of records up to that time. Returns true if more are waiting. */
bool lock_reader_read(LockReader *reader, int64_t until_ns);

void lock_reader_note_unfinished(LockReader *reader);

/* Reads the rest up to `end_ns`, ends what is open, and frees. */
void lock_reader_finish(LockReader *reader, int64_t end_ns);
