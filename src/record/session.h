/* What the sources of one recording share, and the shape of a source. All on one thread. */
#pragma once

#include "record/options.h"
#include "store/writer.h"

typedef struct Merge Merge;
typedef struct Registry Registry;
typedef struct Stacks Stacks;

typedef struct Session {
    const RecordOptions *options;
    Writer *writer;
    Registry *registry;
    Stacks *stacks;
    Merge *merge;
    Access access;
    pid_t root_pid;   /* the process that was launched or attached to */
    bool from_launch; /* the capture starts before the root runs its program */
    int64_t start_ns;
    int wake_fd; /* an epoll set: the loop drains early when one of its descriptors is readable */
    int64_t lost_count;
} Session;

/* Counts, stores and shows data that was dropped. `thread_id` may be 0. */
void session_lose(Session *session, const char *source, int64_t thread_id, int64_t from_ns,
                  int64_t to_ns, int64_t count);

/* Says a sentence on stderr and stores it in the capture, once however often it is repeated. */
void session_warn(Session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);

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
