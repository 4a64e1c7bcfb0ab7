/* What the sources of one recording share, and the shape of a source. All on one thread. */
#pragma once

#include "builder/builder.h"
#include "record/options.h"

typedef struct Brackets Brackets;
typedef struct Injector Injector;
typedef struct Merge Merge;
typedef struct TitleClock TitleClock;

typedef struct Session {
    const RecordOptions *options;
    Builder *builder;
    Merge *merge;
    Injector *injector;  /* a source that runs code in the title gives it an agent; see
                        instrument/patch/injector.h */
    Brackets *brackets;  /* NULL unless functions may be shown as events */
    TitleClock **clocks; /* by TitleClockKind: one conversion, so that brackets and events agree */
    Access access;
    pid_t root_pid;    /* the process that was launched or attached to */
    pid_t adopter_pid; /* whose children belong to the tree too; or 0 */
    bool from_launch;  /* the capture starts before the root runs its program */
    int64_t arming_ns; /* from the start until the hooks were in place; no time limit counts it */
    int wake_fd; /* an epoll set: the loop drains early when one of its descriptors is readable */
    GError *failure; /* a source sets it to end the recording as failed */
    /* While listening, a source sets the first when what may be kept begins, and clears it if that
     * is discarded. It sets the second, at the latest in `stop`, when what is kept is over. */
    int64_t window_start_ns;
    int64_t window_end_ns;
    int64_t traced_count; /* of instructions */
} Session;

/* Turns one kind of raw data into streams. A source embeds this as its first member.
 * Its constructor is called just before the capture starts, while a launched title is held. */
typedef struct Source Source;
struct Source {
    /* Called every few milliseconds. The kernel's records up to `watermark_ns` have been delivered,
     * so the registry knows all threads and switches until then. Does a few milliseconds of work at
     * most, and returns true if it wants to be called again at once. */
    bool (*drain)(Source *source, int64_t watermark_ns);

    /* Takes in what is left up to `end_ns`, ends what is open, and frees the source. */
    void (*stop)(Source *source, int64_t end_ns);
};
