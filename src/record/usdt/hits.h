/* Turns the hits of USDT probes into markers, and into events that nest among a title's own. */
#pragma once

#include "builder/tasks.h"
#include "protocol/kernel.h"
#include "record/session.h"
#include "record/usdt/notes.h"
#include "record/usdt/request.h"

/* One request's use of one place in the code. */
typedef struct UsdtUse {
    const UsdtRequest *request;
    const UsdtNote *note;
    int file_fd;
} UsdtUse;

UsdtHits *usdt_hits_new(Session *session);

/* After the session's brackets have been flushed for the last time. */
void usdt_hits_free(UsdtHits *hits);

/* Returns the index of a new site, or -1 past USDT_SITE_LIMIT. Takes `uses`, an array of UsdtUse
 * whose pointers outlive `hits`. A hit serves them in that order. */
int usdt_hits_add_site(UsdtHits *hits, GArray *uses);

/* For a KERNEL_USDT_TEXT or a KERNEL_USDT_HIT. */
void usdt_hits_take(UsdtHits *hits, Thread *thread, const struct KernelRecord *record,
                    size_t size_bytes);

/* Ends the open events of the thread that has made an exec. */
void usdt_hits_note_exec(UsdtHits *hits, Thread *thread, int64_t time_ns);

/* Ends the open events of the threads that have exited; or with an `end_ns`, of all. */
void usdt_hits_retire_threads(UsdtHits *hits, int64_t end_ns);
