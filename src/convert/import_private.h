/* What the steps of an import share:
 *
 *     JSON ─> import.c ─┬─ begins and ends, by time ─> import_pair.c ─┬─> the capture
 *                       │                                             v
 *                       └─ all else, by lane and time ─────────> import_nest.c ─> the capture
 *                                                                     v
 *                                           ends of flows, by time ─> import_flows.c ─> the capture
 *
 * Begins and ends go straight to the capture on a thread that has nothing else, if they come in
 * order and their names match.
 */
#pragma once

#include "convert/sorter.h"
#include "convert/spill.h"
#include "convert/trace_reader.h"
#include "store/write/event_lane.h"

#define LANE_LIMIT 200000 /* threads, and counters */

typedef struct ImportedProcess {
    ProcessRow row;
    int64_t event_count;
    struct ImportedThread *async; /* NULL until it has an async event */
} ImportedProcess;

typedef struct ImportedThread {
    ThreadRow row;
    ImportedProcess *process;
    bool is_async;
    bool needs_nesting;     /* its begins and ends cannot go straight to the capture */
    int64_t latest_edge_ns; /* these two serve to find that out, as the file is read */
    GArray *open_names;     /* the hashes of the open begins' names; may be NULL */
} ImportedThread;

/* In the order in which those of one instant are taken. */
typedef enum FlowRole {
    FLOW_OUT,
    FLOW_STEP, /* comes in and goes out again */
    FLOW_IN
} FlowRole;

typedef struct FlowDetails {
    uint64_t key; /* what the ends of one flow share */
    int64_t id;
    FlowRole role;
    bool binds_to_next; /* event of its thread, and not to the one around it */
    bool may_branch;    /* it can come in several times */
    char name[];
} FlowDetails;

typedef struct Import {
    Writer *writer;
    const char *name_key;
    Sorter *edges;
    Sorter *items;
    Sorter *flows;
    Spill *details;
    int64_t timed_count;      /* events with a time */
    int64_t nanosecond_count; /* events whose time is too large, unless it is in nanoseconds */
    int64_t crossed_count;    /* ends that name an outer event */
    int64_t misnamed_count;   /* ends that name no open event */
    int64_t first_ns;
    int64_t last_ns;
    int64_t shift_ns;    /* added to every time, if some are negative */
    GHashTable *skipped; /* counts, by constant text */
    GPtrArray *processes;
    GPtrArray *threads; /* by id, less one */
    struct ImportNames *names;
    struct ImportSamples *samples;
    struct ImportStacks *stacks; /* NULL until the trace has a stack */
} Import;

void import_skip(Import *import, const char *things);

static inline ImportedThread *import_thread(const Import *import, int64_t id)
{
    return import->threads->pdata[id - 1];
}

/* import_names.c: the dictionaries. */
void import_names_start(Import *import);
void import_names_write(Import *import);
void import_names_clear(Import *import);
ImportedProcess *import_find_process(Import *import, const char *pid);
ImportedThread *import_find_thread(Import *import, const char *pid, const char *tid);
ImportedThread *import_add_thread(Import *import, ImportedProcess *process, int64_t tid,
                                  const char *name);
int64_t import_find_counter(Import *import, const ImportedProcess *process, const char *name);
void import_name_item(Import *import, const char *name, Item *item);
const char *import_keep_text(Import *import, const char *text);

/* import_samples.c, in this order. */
void import_samples_start(Import *import);
void import_read_sample(Import *import, const TraceEvent *event, Item *item);
void import_read_stack_frame(Import *import, const TraceEvent *frame);
void import_gather_samples(Import *import); /* once the file is read, and the details sealed */
void import_write_sample(Import *import, const Item *item);
void import_write_sample_period(const Import *import);
void import_samples_clear(Import *import);

/* import_stacks.c. A node is known by a key that is not 0, and may be linked before it is
 * described. */
typedef struct ImportedFunction {
    const char *name;
    const char *module;
    const char *file; /* or empty */
    int64_t line;     /* or 0 */
    int64_t column;
} ImportedFunction;

void import_describe_node(Import *import, uint64_t key, const ImportedFunction *function);
void import_link_node(Import *import, uint64_t key, uint64_t parent_key);
void import_stacks_clear(Import *import);

/* The id of the node's stack; 0 if it is unknown; or this, if it says that the thread was idle. */
#define IMPORT_IDLE (-1)
int64_t import_store_stack(Import *import, uint64_t key);

bool import_pair(Import *import, GError **error);
bool import_nest(Import *import, GError **error);
bool import_join_flows(Import *import, GError **error);

/* Gives the lane's innermost event the arguments at `place`, if any. Returns the event's id. */
int64_t import_write_arguments(const Import *import, EventLane *lane, uint32_t place);
void import_write_marker_arguments(const Import *import, Span marker, int64_t rank, uint32_t place);
