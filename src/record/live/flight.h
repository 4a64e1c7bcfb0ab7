/* The flight recorder: decides when a stretch is worth keeping, and saves it from the ring. */
#pragma once

#include "record/live/keeper.h"
#include "record/live/sites.h"
#include "record/output.h"
#include "record/session.h"

typedef struct Flight Flight;

/* For --ring, --trigger or both. Observes the session's writer, which for a ring has no
 * file. */
Flight *flight_new(Session *session, const LiveSites *sites, const Output *output, GError **error);
void flight_free(Flight *flight);

/* Keeps the ring where `keeper`, which must outlive the Flight, can save it. */
void flight_use_keeper(Flight *flight, Keeper *keeper);

/* Whether the next checkpoint is for a save, and so must note every open span anew. */
bool flight_is_due(const Flight *flight, int64_t reach_ns);

/* Call it after each checkpoint, with the time that the capture reaches. */
void flight_step(Flight *flight, int64_t reach_ns);

/* The part of a step that saves nothing; for after the last checkpoint. */
void flight_look_for_cause(Flight *flight, int64_t reach_ns);

/* Whether the last stretch that was asked for has passed, so that the recording is to end. */
bool flight_has_landed(const Flight *flight, int64_t now_ns);

/* Has the end of the recording saved, whatever was saved before. */
void flight_note_crash(Flight *flight);

/* Once the writer is closed: saves what is left to save. */
bool flight_finish(Flight *flight, int64_t end_ns, GError **error);

/* Once it has finished: the file of the last save. */
const char *flight_saved_path(const Flight *flight);
