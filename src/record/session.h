/* What the sources of one recording share, and the shape of a source. All on one thread. */
#pragma once

#include "record/options.h"
#include "store/write/writer.h"

typedef struct Brackets Brackets;
typedef struct Injector Injector;
typedef struct Merge Merge;
typedef struct Registry Registry;
typedef struct Stacks Stacks;
typedef struct TitleClock TitleClock;

typedef struct Session {
    const RecordOptions *options;
    const char *path; /* of the capture */
    Writer *writer;
    Registry *registry;
    Stacks *stacks;
    Merge *merge;
    Injector *injector;  /* a source that runs code in the title gives it an agent; see
                        instrument/patch/injector.h */
    Brackets *brackets;  /* NULL unless functions may be shown as events */
    TitleClock **clocks; /* by TitleClockKind: one conversion, so that brackets and events agree */
    Access access;
    pid_t root_pid;    /* the process that was launched or attached to */
    pid_t adopter_pid; /* whose children belong to the tree too; or 0 */
    bool from_launch;  /* the capture starts before the root runs its program */
    int64_t start_ns;
    int64_t arming_ns; /* how long after that the hooks were in place, which no time limit counts */
    int wake_fd; /* an epoll set: the loop drains early when one of its descriptors is readable */
    GError *failure; /* a source sets it to end the recording as failed */
    /* While listening, a source sets the first when what may be kept begins, and clears it if that
     * is discarded. It sets the second, at the latest in `stop`, when what is kept is over. */
    int64_t window_start_ns;
    int64_t window_end_ns;
    int64_t traced_count; /* of instructions */
    int64_t lost_count;
    GHashTable *losses;    /* totals, by interned source */
    GHashTable *sentences; /* warnings so far */
    GQueue unsaid;
    GQueue
        span_providers; /* the OpenSpans (store/write/ring.h) of whoever has some, while it lives */
} Session;

/* Counts, stores and shows data that was dropped. `thread_id` may be 0. */
void session_lose(Session *session, const char *source, int64_t thread_id, int64_t from_ns,
                  int64_t to_ns, int64_t count);

/* Gathers losses that come one at a time, for one row now and then. */
static inline void tally_loss(LossRow *tally, int64_t time_ns)
{
    if (tally->count++ == 0)
        tally->span.start_ns = time_ns;
    tally->span.duration_ns = time_ns - tally->span.start_ns;
}

/* Reports and empties a tally that has its source set, unless it is empty. */
void session_lose_tally(Session *session, LossRow *tally);

/* Says a sentence on stderr and stores it in the capture, once however often it is repeated. */
void session_warn(Session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for something that this capture cannot have, and what would unlock it. */
void session_lack(Session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sentences wait for this, so that a recording which fails to start says only why. */
void session_say_warnings(Session *session);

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
