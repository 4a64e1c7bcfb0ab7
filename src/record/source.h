/* A source turns one kind of raw data into streams. To add one, define NAME_source in a folder of
 * its own, and add its name to SOURCES. */
#pragma once

#include "record/session.h"

/* The callbacks come in this order, and any may be NULL. */
typedef struct Source {
    size_t state_bytes;     /* of `state`, which the recording allocates as zeros, and frees */
    Access least_access;    /* with less, the source is left out */
    bool stands_in_for_bpf; /* with BPF, it is left out */
    bool (*is_wanted)(const Session *session); /* NULL for always */

    /* Before anything is launched, touched or written: refuses what is sure to fail. The session
     * has only its options, privileges and injector. */
    bool (*prepare)(const Session *session, GError **error);

    /* Takes and returns the environment of a title that is to be launched. */
    char **(*environment)(const RecordOptions *options, char **environment);

    /* Just before the capture starts, while a launched title is held. If it fails, it releases what
     * it has taken, and `stop` is not called. */
    bool (*start)(void *state, Session *session, GError **error);

    /* Before each delivery of the kernel's records, for what their stacks depend on. */
    void (*look_ahead)(void *state);

    /* Every few milliseconds. The kernel's records up to `watermark_ns` have been delivered, so the
     * registry knows all threads and switches until then. Does a few milliseconds of work at most,
     * and returns true if it wants to be called again at once. */
    bool (*drain)(void *state, int64_t watermark_ns);

    /* Before each checkpoint, for open spans that should survive the recorder's death. */
    void (*checkpoint)(void *state);

    /* Takes in what is left up to `end_ns`, ends what is open, and releases what it holds. */
    void (*stop)(void *state, int64_t end_ns);

    /* After all sources have stopped. */
    void (*finish)(Session *session);
} Source;

/* In the order in which they start, drain and stop. The kernel's are first, so that what they count
 * as lost is of the capture's time. Hooks come before the title's events, among which brackets are
 * nested. Agents are last, since the injector starts only when it has them all. */
// clang-format off
#define SOURCES(X) \
    X(bpf) \
    X(perf) \
    X(poll) \
    X(sampler) \
    X(throttle) \
    X(hooks) \
    X(title) \
    X(usdt) \
    X(collector) \
    X(loop) \
    X(wine) \
    X(gpu_layer) \
    X(gpu_driver) \
    X(instructions) \
    X(memory) \
    X(presents) \
    X(locks) \
    X(agents)
// clang-format on

#define DECLARE_SOURCE(name) extern const Source name##_source;
SOURCES(DECLARE_SOURCE)
