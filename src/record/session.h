/* What the sources of one recording share, all on one thread. */
#pragma once

#include "builder/builder.h"
#include "record/privileges.h"

typedef struct Brackets Brackets;
typedef struct Frames Frames;
typedef struct Injector Injector;
typedef struct Merge Merge;
typedef struct TitleClock TitleClock;
typedef struct UsdtHits UsdtHits;

typedef struct Session {
    const RecordOptions *options;
    const Privileges *privileges;
    Builder *builder;
    Merge *merge;
    Frames *frames;
    Injector *injector;  /* a source that runs code in the title gives it an agent */
    Brackets *brackets;  /* NULL unless functions or USDT probes may be shown as events */
    UsdtHits *usdt;      /* NULL without --usdt */
    TitleClock **clocks; /* by TitleClockKind: one conversion, so that brackets and events agree */
    pid_t root_pid;      /* the process that was launched or attached to */
    pid_t adopter_pid;   /* whose children belong to the tree too; or 0 */
    bool from_launch;    /* the capture starts before the root runs its program */
    int64_t arming_ns;   /* from the start until the hooks were in place; no time limit counts it */
    int64_t horizon_ns;  /* if not 0, later switches are not known yet, so the watermark waits */
    /* A source that must soon act on a change in the title sets this, to shorten the loop's rests.
     */
    int64_t busy_until_ns;
    int wake_fd; /* an epoll set: the loop drains early when one of its descriptors is readable */
    GError *failure; /* a source sets it to end the recording as failed */
    /* While listening, a source sets the first when what may be kept begins, and clears it if that
     * is discarded. It sets the second, at the latest in `stop`, when what is kept is over. */
    int64_t window_start_ns;
    int64_t window_end_ns;
    int64_t traced_count; /* of instructions */
    const struct JitSwitches *jit_switches;
    struct ObserverHost *observer_host; /* NULL unless the sampler takes samples */
} Session;
