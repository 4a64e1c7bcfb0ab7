/* Builds a capture from what a recorder or an importer reports: processes and threads (tasks.h),
 * switches and samples (schedule.h), stacks (stacks.h), losses and warnings. For one thread. */
#pragma once

#include <sys/types.h>

#include "base/each.h"
#include "protocol/features.h"
#include "store/write/writer.h"
#include "symbols/jit/launch.h"

typedef struct Futexes Futexes;
typedef struct Locks Locks;
typedef struct Registry Registry;
typedef struct Stacks Stacks;

typedef struct BuilderOptions {
    bool is_live;        /* the processes run now on this machine, so /proc may be asked */
    bool polls_mappings; /* nothing reports mappings, so /proc is asked about unknown addresses */
    bool stacks_for_all;
    bool from_launch;       /* the root has yet to run its program */
    pid_t root_pid;         /* the title, unless that has a name */
    const char *title_name; /* or NULL */
    char **symbol_paths;
    JitLaunch jit_launch;
} BuilderOptions;

struct Process;
struct Thread;

typedef struct Builder {
    BuilderOptions options;
    Writer *writer;
    Registry *registry;                   /* NULL after registry_finish */
    Stacks *stacks;                       /* NULL after builder_finish */
    Locks *locks;                         /* likewise */
    Futexes *futexes;                     /* likewise */
    struct OwnCode *own_code;             /* what the recorder has put into the title; or NULL */
    struct ScriptControl *script_control; /* shared with the kernel programs; or NULL */
    int64_t start_ns;
    int64_t lost_count;
    GHashTable *losses;    /* totals, by interned source */
    GHashTable *sentences; /* the warnings so far */
    GQueue unsaid;
    GQueue span_providers; /* of OpenSpans (store/write/ring.h), each while its owner lives */
    bool is_unavailable[FEATURE_COUNT];
    /* If not NULL, is told of each wait as it ends. */
    void (*on_wait)(void *context, struct Thread *thread, const ThreadStateRow *wait);
    void *wait_context;
    /* If not NULL, is told before an exec or a mapped file gives addresses a new meaning. */
    void (*before_new_code)(void *context, const struct Process *process, int64_t time_ns);
    void *code_context;
} Builder;

/* The writer stays the caller's. Takes `kallsyms_fd`; with -1, kernel frames get no names. */
Builder *builder_new(Writer *writer, const BuilderOptions *options, int kallsyms_fd);

/* Stores the metadata that every capture has. `start_ns` must have been set. */
void builder_describe(Builder *builder, const char *capture_type);

/* Ends what each thread is doing, and waits for the names of frames; `hurry` is as for
 * stacks_finish. The caller then closes the writer. */
void builder_finish(Builder *builder, int64_t end_ns, const volatile int *hurry);

void builder_free(Builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Builder, builder_free)

/* Counts, stores and shows data that was dropped. `thread_id` may be 0. */
void builder_lose(Builder *builder, const char *source, int64_t thread_id, int64_t from_ns,
                  int64_t to_ns, int64_t count);

/* Gathers losses that come one at a time, for one row now and then. */
static inline void tally_loss(LossRow *tally, int64_t time_ns)
{
    if (tally->count++ == 0)
        tally->span.start_ns = time_ns;
    tally->span.duration_ns = time_ns - tally->span.start_ns;
}

/* Reports and empties a tally that has its source set, unless it is empty. */
void builder_lose_tally(Builder *builder, LossRow *tally);

/* Stores a sentence in the capture and queues it for stderr, once however often it is repeated. */
void builder_warn(Builder *builder, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for a feature that this capture cannot have. The sentence ends in the cure. */
void builder_unavailable(Builder *builder, Feature feature, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Says the queued sentences. They wait, so that a capture which fails to start says only why. */
void builder_say_warnings(Builder *builder);
