/* Runs one thread of a title in translated code, and archives all that it executes.
 *
 * The thread is under ptrace, and stops for system calls and signals. At each stop it is first put
 * back into the original code, so the kernel, its children and its handlers see nothing else. If
 * the recorder dies, the thread leaves translated code at the next point where it would have asked.
 */
#pragma once

#include "instrument/patch/tracee.h"
#include "instrument/translate/archive.h"

typedef struct FollowRequest {
    Target *target;
    TracerMemory *shared;
    uint64_t shared_address;
    int64_t instruction_limit;
    /* The trace ends when the thread gets here; if 0, when the call that it is entering ends. */
    uint64_t stop_address;
    /* Asked at each stop, and every few milliseconds. Returns a static clause to end the trace. */
    const char *(*must_end)(void *context);
    void *context;
} FollowRequest;

typedef struct FollowResult {
    bool is_whole;
    char *ending; /* a clause */
} FollowResult;

/* Takes a thread that is held, with the registers that it is to have. Leaves it in the original
 * code, still seized, and held unless it is gone or will not stop. */
FollowResult follow_thread(Tracee *tracee, const FollowRequest *request, Archive *archive);
