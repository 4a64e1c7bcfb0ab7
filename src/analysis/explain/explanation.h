/* Adds up an event's critical path into a tree of parts, with the typical time of each. */
#pragma once

#include "analysis/explain/critical_path.h"
#include "analysis/explain/typical.h"

/* Fewer samples than this do not say where the time went. */
#define FEWEST_SAMPLES 3

#define POLLS_BY_YIELDING "polls, in a loop of sched_yield"

/* Steps of one kind, thread, event format and place in the code. */
typedef struct Part {
    int parent; /* an earlier part, or TABLE_ROOT */
    PathStep longest;
    int64_t duration_ns; /* 0 if only typical instances have the part */
    int64_t typical_ns;  /* the part's mean over the typical instances */
    int64_t step_count;
    int64_t wait_count;   /* of the steps with which a wait began */
    int64_t throttled_ns; /* of ready time, in which the cgroup had used up its quota */
    bool yields;          /* the thread was ready because it had called sched_yield */
    bool has_one_name;    /* the part's events all have the same name */
    int64_t sample_count;
    GHashTable *samples; /* SampledFunction by function id, while running */
} Part;

/* Whether samples, and not the stacks of switches, say where the part's time went. */
static inline bool part_is_sampled(const Part *part)
{
    return part->longest.kind == STEP_RUNNING || part->longest.kind == STEP_UNKNOWN;
}

static inline bool part_is_throttled(const Part *part)
{
    return part->throttled_ns > part->duration_ns / 2;
}

/* The samples or the waits that a part on the path had at one stack. */
typedef struct PartStack {
    int part;
    int64_t stack_id;
    int64_t count;
    int64_t duration_ns;  /* 0 for samples */
    double typical_count; /* these two are means */
    int64_t typical_ns;
} PartStack;

/* Whether an event's row holds all of its arguments. */
static inline bool argument_types_are_plain(const char *types)
{
    return strlen(types) <= 1 && strchr("iulqp", *types);
}

typedef struct SampledFunction {
    int64_t count;
    int64_t stack_id; /* of one of the function's samples */
} SampledFunction;

typedef struct Explanation {
    EventRow event;
    Typical typical;
    GArray *parts;
    GArray *stacks; /* of PartStack */
} Explanation;

Explanation *explanation_new(const Filter *filter, const EventRow *event, const Typical *typical);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)

static inline const Part *explanation_part(const Explanation *explanation, int number)
{
    return &g_array_index(explanation->parts, Part, number);
}

/* The child of `parent` that exceeds the typical by the most, or -1. */
int explanation_worst_child(const Explanation *explanation, int parent);

/* "waiting in Net::Receive for AP1, server (4152)". The text lasts as long as the filter. */
const char *explanation_describe(const Filter *filter, const Explanation *explanation,
                                 const Part *part);

/* The name of the part's event; NULL if it has none, or that is the event being explained. */
const char *part_event_name(const Filter *filter, const Explanation *explanation, const Part *part);

/* The function that the part waited in, or mostly ran; NULL if none is known. */
const char *part_function(const Filter *filter, const Part *part, int64_t *function_id);

/* Adds a note for each kind of data that would have said more, with the option that supplies it. */
void explanation_note_gaps(const Filter *filter, const Explanation *explanation, Table *table);
